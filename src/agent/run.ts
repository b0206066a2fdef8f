import path from 'node:path';
import type { CheckRun } from '../checks/types.ts';
import type { Model } from '../model/types.ts';
import { standingAccess } from '../policy/grants.ts';
import { InstallAccess } from '../policy/install-access.ts';
import type { Approver } from '../policy/types.ts';
import { ImageStore } from '../store/images.ts';
import { Journal } from '../store/journal.ts';
import { markFolder } from '../store/moved.ts';
import { runDir } from '../store/paths.ts';
import { Offer } from '../tools/mcp/offer.ts';
import { McpServers } from '../tools/mcp/servers.ts';
import { Jobs } from '../tools/shell/jobs.ts';
import type { ToolMemory } from '../tools/tool.ts';
import type { ModelTree, Snapshot } from '../workspace/types.ts';
import { BackgroundChecks } from './background.ts';
import type { Environment } from './environment.ts';
import { Inbox } from './inbox.ts';
import { Recorder } from './recorder.ts';
import type { Trees } from './trees.ts';

export interface RunOptions {
  approver?: Approver;
  /** A person reads each reply, and typed each task. */
  isConversation?: boolean;
  /** A stored run to go on with. */
  resume?: string;
  /** What it takes for the user's files, with the results of checks that have run already. */
  startFrom?: { base: Snapshot; known?: Map<string, CheckRun> };
  /** The queue of a front end that takes input before the run exists. */
  inbox?: Inbox;
}

/** What the tasks of one conversation share: the journal, the trees, the tools' memory and the model. */
export class Run {
  readonly recorder: Recorder;
  readonly servers: McpServers;
  readonly mcpOffer: Offer;
  /** A team shares one, since an attempt starts with the lead's history. */
  readonly images: ImageStore;
  readonly toolMemory: ToolMemory = { jobs: new Jobs(), seen: new Map(), pages: [], told: new Set() };
  readonly inbox: Inbox;
  /** A team shares the lead's, as it does the checker. */
  readonly background: BackgroundChecks;
  /** What the model's commands have been let to reach. The checker's installs get the same. */
  reached: InstallAccess;
  /** The runs of the team's members that are at work. */
  readonly children = new Set<Run>();
  /** The user has let this run work without confinement. */
  mayRunUnconfined = false;
  /** Where the model last heard that git is. */
  toldPlace?: string;
  model?: Model;
  private readonly noticed = new Set<string>();
  private opened?: Promise<Trees>;
  private setUpTree?: ModelTree;

  /** With a `parent` it works for another run's task, and shares that run's checker and servers. */
  constructor(
    readonly environment: Environment,
    readonly options: RunOptions,
    readonly parent?: Run,
  ) {
    const { project, settings, secrets } = environment;
    const journal = options.resume ? Journal.open(project.root, options.resume) : Journal.create(project.root);
    if (!parent) markFolder(project.root);
    this.recorder = new Recorder(journal, secrets.redactor);
    this.images = parent?.images ?? new ImageStore(path.join(runDir(project.root, journal.run), 'images'));
    this.reached = parent?.reached ?? new InstallAccess(standingAccess(settings.allow, settings.deny));
    this.inbox = options.inbox ?? new Inbox();
    this.background = parent?.background ?? new BackgroundChecks();
    this.servers = parent?.servers ?? new McpServers(environment);
    this.mcpOffer = new Offer(this.servers);
    parent?.children.add(this);
  }

  get id(): string {
    return this.recorder.journal.run;
  }

  get isConfined(): boolean {
    return this.environment.confinement.kind !== 'none';
  }

  /** Whether the user has yet to hear this in the run. */
  isNewsToUser(text: string): boolean {
    return this.parent?.isNewsToUser(text) ?? (!this.noticed.has(text) && Boolean(this.noticed.add(text)));
  }

  async openModel(): Promise<Model> {
    this.model ??= await this.environment.openModel();
    return this.model;
  }

  open(): Promise<Trees> {
    this.opened ??= this.openOnce();
    return this.opened;
  }

  private async openOnce(): Promise<Trees> {
    const { openTrees, withOwnTree } = await import('./trees.ts');
    const { environment, parent } = this;
    const { startFrom } = this.options;
    const place = { run: this.id, base: startFrom && (async () => startFrom.base) };
    if (parent) return withOwnTree(environment, await parent.open(), place);
    return openTrees(environment, {
      ...place,
      known: startFrom?.known,
      installAccess: () => this.reached.choices,
      onProgress: (command, stage, seconds) => this.recorder.show({ type: 'checking', command, stage, seconds }),
    });
  }

  /** The model's tree with HEAD at `base` and the files of `head`. */
  async modelTree(base: string, head: string | undefined, signal: AbortSignal): Promise<ModelTree> {
    const { settings } = this.environment;
    const tree = await (await this.open()).workspace.modelTree();
    await tree.start(base);
    if (head) await tree.restore(head);
    if (settings.setup && this.setUpTree !== tree) {
      await (await import('./trees.ts')).runSetup(settings, tree.sandbox, signal);
      await tree.keepExtras();
    }
    this.setUpTree = tree;
    return tree;
  }

  async close(): Promise<void> {
    this.parent?.children.delete(this);
    if (!this.parent) {
      this.background.stop();
      await this.background.settled;
    }
    await Promise.all([this.toolMemory.jobs.stopAll(), !this.parent && this.servers.close()]);
    const opened = await this.opened?.catch(() => undefined);
    await opened?.workspace.close();
    this.recorder.journal.close();
  }
}
