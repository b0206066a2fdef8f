import path from 'node:path';
import { ServiceError } from '../core/errors.ts';
import { isSecretVariable } from '../core/redact.ts';
import type { Model } from '../model/types.ts';
import { standingAccess } from '../policy/grants.ts';
import { secretFileMatcher, secretValuesOf } from '../policy/secrets.ts';
import type { Access, Confinement, Sandbox } from '../sandbox/types.ts';
import { Journal } from '../store/journal.ts';
import type { Settings } from '../store/settings-schema.ts';
import { Jobs } from '../tools/jobs.ts';
import { Checker } from '../verify/checker.ts';
import { readableEntries } from '../workspace/project.ts';
import type { ModelTree, Project, Snapshot, Workspace } from '../workspace/types.ts';
import { openWorkspace } from '../workspace/workspace.ts';
import { Recorder } from './recorder.ts';
import type { Person } from './types.ts';

const SETUP_SECONDS = 1800;

export interface RunOptions {
  project: Project;
  settings: Settings;
  confinement: Confinement;
  /** Called at the first request, so that checks that already pass need no model. */
  openModel(): Promise<Model>;
  /** The model's key: the variables that hold it, and its value. */
  modelSecrets: { variables: string[]; values: string[] };
  person?: Person;
  /** A stored run to go on with. */
  resume?: string;
  requireProof?: boolean;
  /** What to do with a task's change before its receipt is written. */
  deliver?: { apply?: boolean; branch?: string };
}

/** What the tasks of one conversation share: the journal, the trees, the jobs and the model. */
export class Run {
  readonly recorder: Recorder;
  readonly jobs = new Jobs();
  readonly seen = new Map<string, string>();
  /** What the user has typed since the last request. */
  readonly inbox: string[] = [];
  /** What the model's commands have been let to reach. The checker's installs get the same. */
  readonly reached: Pick<Access, 'network' | 'ports'>;
  readonly isSecretFile: (path: string) => boolean;
  model?: Model;
  private opened?: Promise<{ workspace: Workspace; checker: Checker }>;
  private isSetUp = false;

  constructor(readonly options: RunOptions) {
    const { project, settings, resume, modelSecrets } = options;
    this.recorder = new Recorder(resume ? Journal.open(project.root, resume) : Journal.create(project.root));
    this.isSecretFile = secretFileMatcher(settings.secrets);
    const { network, ports } = standingAccess(settings.allow, settings.deny);
    this.reached = { network, ports: [...ports] };
    const variables = Object.entries(process.env);
    const values = variables.flatMap(([name, value]) => (value && isSecretVariable(name, value) ? value : []));
    this.recorder.redactor.add([...modelSecrets.values, ...values]);
    // The task's own text is recorded and sent before the snapshot has found every secret file.
    const nearby = ['', project.subfolder].flatMap((folder) =>
      readableEntries(path.join(project.root, folder)).map(({ name }) => path.join(folder, name)),
    );
    this.learnSecrets(nearby.filter(this.isSecretFile));
  }

  get id(): string {
    return this.recorder.journal.run;
  }

  get isConfined(): boolean {
    return this.options.confinement.kind !== 'none';
  }

  open(): Promise<{ workspace: Workspace; checker: Checker }> {
    this.opened ??= this.openTrees();
    return this.opened;
  }

  /** What the user has now. The values in their secret files are redacted from here on. */
  async snapshot(): Promise<Snapshot> {
    const { workspace } = await this.open();
    const snapshot = await workspace.snapshot();
    this.learnSecrets(await workspace.secretFiles());
    return snapshot;
  }

  /** The model's tree with HEAD at `base` and the files of `head`. */
  async modelTree(base: string, head: string | undefined, signal: AbortSignal): Promise<ModelTree> {
    const tree = await (await this.open()).workspace.modelTree();
    await tree.start(base);
    if (head) await tree.restore(head);
    if (!this.isSetUp) await this.setUp(tree.sandbox, signal);
    this.isSetUp = true;
    return tree;
  }

  async close(): Promise<void> {
    await this.jobs.stopAll();
    const opened = await this.opened?.catch(() => undefined);
    await opened?.workspace.close();
    this.recorder.journal.close();
  }

  private learnSecrets(files: string[]): void {
    for (const file of files) this.recorder.redactor.add(secretValuesOf(path.join(this.options.project.root, file)));
  }

  private async openTrees(): Promise<{ workspace: Workspace; checker: Checker }> {
    const { project, settings, confinement, modelSecrets } = this.options;
    const workspace = await openWorkspace(project, {
      run: this.id,
      confinement,
      sandbox: settings.sandbox,
      withheld: modelSecrets.variables,
      isSecretFile: this.isSecretFile,
    });
    const checker = new Checker(workspace, {
      access: standingAccess(settings.allow, settings.deny),
      installAccess: () => this.reached,
      setUp: (sandbox, signal) => this.setUp(sandbox, signal),
      onProgress: (command) => this.recorder.show({ type: 'checking', command }),
    });
    return { workspace, checker };
  }

  /** `setup` is the user's own, trusted command, and it runs before the model has changed anything. */
  private async setUp(sandbox: Sandbox, signal: AbortSignal): Promise<void> {
    const { setup, allow, deny } = this.options.settings;
    if (!setup) return;
    const access = standingAccess([...allow, 'network'], deny);
    const result = await sandbox.run(setup, { access, signal, timeoutSeconds: SETUP_SECONDS, keepBytes: 1500 });
    signal.throwIfAborted();
    if (result.ending === 'exited' && result.exitCode === 0) return;
    throw new ServiceError(
      `The setup command \`${setup}\` failed. Mend it, or \`setup\` in the settings.\n${result.output}`,
    );
  }
}
