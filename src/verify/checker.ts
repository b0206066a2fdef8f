import type { Access, Sandbox } from '../sandbox/types.ts';
import type { Snapshot, Workspace } from '../workspace/types.ts';
import { dependencyKey, hasMalformed, installCommands } from './install.ts';
import { filesOf, readText } from './project-files.ts';
import { runCheck } from './run-check.ts';
import type { TrackRecord } from './track-record.ts';
import type { Check, CheckRun, ProjectFiles } from './types.ts';

const INSTALL_SECONDS = 900;
const NO_NETWORK = 'Installing had no network. It needs the `network` grant, or an install command that was approved.';

export interface CheckerOptions {
  /** What checks may reach. */
  access: Access;
  /** What an install may reach: what the user has already let the model's own commands reach. */
  installAccess(): Partial<Access>;
  /** Runs the project's `setup` command in a fresh tree. */
  setUp?(sandbox: Sandbox, signal: AbortSignal): Promise<void>;
  onProgress(command: string | undefined): void;
  record?: TrackRecord;
  /** Results to start from, and to add to. */
  known?: Map<string, CheckRun>;
}

interface RunOptions {
  signal: AbortSignal;
  /** Run only the tests that bear on these files. */
  related?: string[];
  /** Run it even if the answer is known, to see whether it holds. */
  again?: boolean;
  /** Use the dependencies that are installed, whatever this tree's manifests say. */
  keepDependencies?: boolean;
}

export function keyOf(check: Check): string {
  return `${check.cwd}\0${check.command}`;
}

/** Runs checks in the checker's own tree, one at a time, and remembers what each gave on each tree. */
export class Checker {
  private queue: Promise<unknown> = Promise.resolve();
  private readonly cache: Map<string, CheckRun>;
  private readonly seen = new Map<string, CheckRun[]>();
  private base?: Snapshot;
  /** The commit whose dependencies are installed, if they are no longer the user's. */
  private installed?: string;
  /** The last install that failed, and for which tree and access. */
  private failedInstall?: { attempt: string; run: CheckRun };
  private isSetUp = false;

  constructor(
    private readonly workspace: Workspace,
    private readonly options: CheckerOptions,
  ) {
    this.cache = options.known ?? new Map();
  }

  /** Between tasks the user may have mended something outside the tree, so only passes are still believed. */
  startFrom(base: Snapshot): void {
    this.base = base;
    this.seen.clear();
    for (const [key, run] of this.cache) if (run.status !== 'passed') this.cache.delete(key);
  }

  get hasUsersDependencies(): boolean {
    return this.installed === undefined;
  }

  /** Every run of a check on a tree, whole or in part. */
  runsOn({ tree }: Snapshot, check: Check): CheckRun[] {
    return this.seen.get(`${tree}\0${keyOf(check)}`) ?? [];
  }

  run(snapshot: Snapshot, check: Check, options: RunOptions): Promise<CheckRun> {
    const key = `${snapshot.tree}\0${keyOf(check)}`;
    const cacheKey = [key, ...(options.related ?? check.related ?? [])].join('\0');
    const known = () => (options.again ? undefined : this.cache.get(cacheKey));
    const cached = known();
    if (cached) return Promise.resolve(cached);

    const turn = this.queue.then(async () => {
      const run = known() ?? (await this.execute(snapshot, check, options));
      // It says nothing about the tree: with a grant, the same install may work.
      if (run.uninstalled) return run;
      if (!this.cache.has(cacheKey)) this.cache.set(cacheKey, run);
      const runs = this.runsOn(snapshot, check);
      if (!runs.includes(run)) this.seen.set(key, [...runs, run]);
      return run;
    });
    this.queue = turn.catch(() => {});
    return turn;
  }

  /** Resolves once nothing is running. */
  async idle(): Promise<void> {
    await this.queue;
  }

  private async execute(snapshot: Snapshot, check: Check, options: RunOptions): Promise<CheckRun> {
    const { signal, related = check.related, keepDependencies } = options;
    signal.throwIfAborted();
    this.options.onProgress(check.command);
    try {
      const tree = await this.workspace.checkerTree();
      await tree.checkout(snapshot.commit);
      if (this.options.setUp && !this.isSetUp) {
        await this.options.setUp(tree.sandbox, signal);
        await tree.keepExtras();
      }
      this.isSetUp = true;
      const files = await filesOf(this.workspace, snapshot.tree);
      const failedInstall = keepDependencies ? undefined : await this.install(tree.sandbox, snapshot, files, options);
      if (failedInstall) return failedInstall;
      const run = await runCheck(tree.sandbox, check, { files, signal, access: this.options.access, related });
      signal.throwIfAborted();
      // A pass that follows a failure on the same tree is luck, and nothing to go on later.
      const isSteady = this.runsOn(snapshot, check).every(({ status }) => status === 'passed');
      if (isSteady && this.hasUsersDependencies)
        await this.options.record?.note(snapshot.tree, { ...check, related }, run);
      return options.related ? { ...run, partial: true } : run;
    } finally {
      this.options.onProgress(undefined);
    }
  }

  /** Installs from the manifests if they changed. Gives a failed run if that did not work. */
  private async install(
    sandbox: Sandbox,
    { commit, tree }: Snapshot,
    files: ProjectFiles,
    { signal, again }: RunOptions,
  ): Promise<CheckRun | undefined> {
    if (!this.base || tree === this.base.tree) return;
    const changed = await this.changedManifests(this.installed ?? this.base.commit, commit);
    if (!changed.length) return;
    const access = this.options.installAccess();
    const attempt = JSON.stringify([tree, access]);
    if (!again && this.failedInstall?.attempt === attempt) return this.failedInstall.run;
    this.failedInstall = undefined;

    for (const { command, cwd } of await installCommands(files, changed)) {
      const result = await sandbox.run(command, {
        cwd,
        access,
        signal,
        timeoutSeconds: INSTALL_SECONDS,
        keepBytes: 1200,
      });
      signal.throwIfAborted();
      if (result.ending === 'exited' && result.exitCode === 0) continue;
      const excerpt = `${changed.join(', ')} changed, and \`${command}\` failed:\n${result.output}`;
      const hint = access.network || (await hasMalformed(files, changed)) ? undefined : NO_NETWORK;
      const run: CheckRun = {
        status: 'failed',
        seconds: result.seconds,
        findings: [],
        excerpt,
        hint,
        uninstalled: true,
      };
      this.failedInstall = { attempt, run };
      return run;
    }
    this.installed = commit;
  }

  private async changedManifests(from: string, to: string): Promise<string[]> {
    const { history } = this.workspace;
    const keyAt = async (commit: string, path: string) =>
      dependencyKey(path, (await readText(history, commit, path)) ?? '');
    const changed: string[] = [];
    for (const { path } of await history.changes(from, to)) {
      if (dependencyKey(path, '') === undefined) continue;
      if ((await keyAt(from, path)) !== (await keyAt(to, path))) changed.push(path);
    }
    return changed;
  }
}
