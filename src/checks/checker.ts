import pLimit from 'p-limit';
import type { Access, Sandbox } from '../sandbox/types.ts';
import type { CheckerTree, Snapshot, Workspace } from '../workspace/types.ts';
import type { CheckCache } from './cache.ts';
import { isStatic, keyOf } from './choose.ts';
import type { Watch } from './coverage/probes.ts';
import { withDeadlineFrom } from './deadline.ts';
import { Generators } from './generators.ts';
import { Installer } from './installer.ts';
import { type Narrowed, narrowedTo } from './narrow.ts';
import { filesOf, readText } from './project-files.ts';
import { runCheck } from './run-check.ts';
import type { Check, CheckRun, Finding } from './types.ts';

/** A check runs on the base, on the change, or again for evidence, as on the old code with the new tests. */
export type Stage = 'base' | 'change' | 'evidence';

export interface CheckerOptions {
  /** What checks may reach. */
  access: Access;
  /** What an install may reach. Without it nothing is installed, and every tree gets the user's own dependencies. */
  installAccess?(): Partial<Access> | Partial<Access>[];
  /** Runs the project's `setup` command in a fresh tree. */
  setUp?(sandbox: Sandbox, signal: AbortSignal): Promise<void>;
  /** `seconds` is how long the check took when it last passed. */
  onProgress(command: string | undefined, stage?: Stage, seconds?: number): void;
  /** Results and timings from earlier commands. */
  cache: CheckCache;
  /** Results to start from, and to add to. */
  known?: Map<string, CheckRun>;
}

interface RunOptions {
  signal: AbortSignal;
  /** Run only the tests that bear on these files. */
  related?: string[];
  /** Run only these tests, as far as the runner can pick them. Others may run too. */
  only?: Finding[];
  /** Run it even if the answer is known, to see whether it holds. */
  again?: boolean;
  /** Use the dependencies that are installed, whatever this tree's manifests say. */
  keepDependencies?: boolean;
  /** Accept no tainted result: start from a new tree if need be. */
  untainted?: boolean;
}

/** The check as it is to run this time. */
function formOf(check: Check, { only, related }: RunOptions): Check & Narrowed {
  const narrowed = only && narrowedTo(check.command, only);
  return { ...check, ...narrowed, related: narrowed?.related ?? related ?? check.related };
}

/** Runs checks in the checker's own tree, one at a time, and remembers what each gave on each tree. */
export class Checker {
  private readonly inTurn = pLimit(1);
  readonly cache: CheckCache;
  private readonly results: Map<string, CheckRun>;
  private readonly seen = new Map<string, CheckRun[]>();
  /** What each check wrote over, or added to, its tree's own files. */
  private readonly written = new Map<string, string[]>();
  private base?: Snapshot;
  readonly generators: Generators;
  private readonly installer: Installer;
  /** The trees, the user's own aside, that have run here and may have written to what is kept between checks. */
  private readonly visitors = new Set<string>();
  private isSetUp = false;

  constructor(
    readonly workspace: Workspace,
    private readonly options: CheckerOptions,
  ) {
    this.cache = options.cache;
    this.results = options.known ?? new Map();
    this.generators = new Generators(workspace);
    this.installer = new Installer(workspace.history, options.installAccess ?? (() => ({})));
  }

  /** Between tasks the user may have mended something outside the tree, so only passes are still believed. */
  startFrom(base: Snapshot): void {
    this.base = base;
    this.seen.clear();
    for (const [key, run] of this.results) if (run.status !== 'passed' || run.tainted) this.results.delete(key);
  }

  get access(): Access {
    return this.options.access;
  }

  get hasUsersDependencies(): boolean {
    return this.installer.hasUsersDependencies;
  }

  /** Whether a check of this tree could now find something that another version of the change left behind. */
  isTaintedFor({ tree }: Snapshot): boolean {
    return [...this.visitors].some((visitor) => visitor !== tree);
  }

  /** Every run of a check on a tree, whole or in part. */
  runsOn({ tree }: Snapshot, check: Check): CheckRun[] {
    return this.seen.get(`${tree}\0${keyOf(check)}`) ?? [];
  }

  /** The tree's own files that the check's last run on it rewrote, and the files that it added. */
  writtenBy({ tree }: Snapshot, check: Check): string[] {
    return this.written.get(`${tree}\0${keyOf(check)}`) ?? [];
  }

  /** Whether a whole run on this tree is at hand, so that asking for it costs nothing. */
  hasRun({ tree }: Snapshot, check: Check): boolean {
    return this.results.has(`${tree}\0${keyOf(check)}`);
  }

  /** What an earlier command saw fail on this tree. It holds no passing test and no message. */
  async recall({ tree }: Snapshot, check: Check): Promise<CheckRun | undefined> {
    const findings = await this.cache.failuresOn(tree, check);
    return findings && { status: findings.length ? 'failed' : 'passed', seconds: 0, findings, excerpt: '' };
  }

  run(snapshot: Snapshot, check: Check, options: RunOptions): Promise<CheckRun> {
    const form = formOf(check, options);
    const key = `${snapshot.tree}\0${keyOf(check)}`;
    const cacheKey = [snapshot.tree, keyOf(form), ...(form.related ?? []), ...(form.groups ?? [])].join('\0');
    const known = () => {
      const run = this.results.get(cacheKey);
      return options.again || (options.untainted && run?.tainted) ? undefined : run;
    };
    const cached = known();
    if (cached) return Promise.resolve(cached);

    return this.inTurn(async () => {
      const run = known() ?? (await this.execute(snapshot, check, options));
      // It says nothing about the tree: with a grant, the same install may work.
      if (run.uninstalled) return run;
      const earlier = this.results.get(cacheKey);
      if (!earlier || (earlier.tainted && !run.tainted)) this.results.set(cacheKey, run);
      // What passes only with leftovers is not flaky: it fails.
      const overrules = !run.tainted && run.status !== 'passed';
      const runs = this.runsOn(snapshot, check).filter(({ tainted }) => !(overrules && tainted));
      if (!runs.includes(run)) this.seen.set(key, [...runs, run]);
      return run;
    });
  }

  /** Resolves once nothing is running. */
  async idle(): Promise<void> {
    await this.inTurn(() => {});
  }

  private async execute(snapshot: Snapshot, check: Check, options: RunOptions): Promise<CheckRun> {
    const { signal } = options;
    const form = formOf(check, options);
    const { related } = form;
    const { base } = this;
    signal.throwIfAborted();
    const isBase = !base || base.tree === snapshot.tree;
    const isEvidence = options.again || options.only || options.keepDependencies;
    const stage = isEvidence ? 'evidence' : isBase ? 'base' : 'change';
    this.options.onProgress(check.command, stage, options.only ? undefined : this.cache.secondsOf(form));
    try {
      if (options.untainted && this.isTaintedFor(snapshot)) await this.renew();
      const tainted = this.isTaintedFor(snapshot);
      const tree = await this.treeAt(snapshot, signal);
      const { sandbox } = tree;
      if (base && base.tree !== snapshot.tree) this.visitors.add(snapshot.tree);

      const files = await filesOf(this.workspace, snapshot.tree);
      const isInstalling = base && this.options.installAccess && !options.keepDependencies;
      const failedInstall = isInstalling && (await this.installer.install(sandbox, base, snapshot, files, options));
      if (failedInstall) return failedInstall;
      const { access } = this;
      const failedGenerator =
        base && (await this.generators.run(sandbox, check, { base, tree: snapshot, files, signal, access }));
      if (failedGenerator) return failedGenerator;

      const partial = form.command !== check.command || related !== check.related;
      const watch = partial || isEvidence ? undefined : await this.watchFor(snapshot);
      const timed = isEvidence ? this.withDeadline(form, check) : form;
      const run = await runCheck(sandbox, timed, { files, signal, access, related, groups: form.groups, watch });
      signal.throwIfAborted();
      const isWhole = !partial && !related;
      if (base && !isStatic(check) && (isWhole || options.only))
        this.written.set(`${snapshot.tree}\0${keyOf(check)}`, await tree.written());
      // A pass that follows a failure on the same tree is luck, and nothing to go on later.
      const isSteady = this.runsOn(snapshot, check).every(({ status }) => status === 'passed');
      if (isSteady && !tainted && this.hasUsersDependencies && !options.only) {
        await this.cache.note(snapshot.tree, form, run);
        if (isWhole) await this.cache.keep(snapshot.tree, check, run);
      }
      return { ...run, tainted, partial };
    } finally {
      this.options.onProgress(undefined);
    }
  }

  /** Evidence is sought on trees where a test may well wait for ever. It gets the time of the slowest whole run so far. */
  private withDeadline(form: Check, check: Check): Check {
    const whole = [...this.results].flatMap(([key, run]) => (key.endsWith(`\0${keyOf(check)}`) ? run : []));
    const allowance = Math.max(0, ...whole.map((run) => withDeadlineFrom(run, check).allowance ?? 0));
    return allowance ? { ...form, allowance } : form;
  }

  private async watchFor({ tree }: Snapshot): Promise<Watch | undefined> {
    const { base } = this;
    const { history } = this.workspace;
    if (!base) return undefined;
    const changes = await history.changes(base.tree, tree);
    const paths = changes.flatMap(({ path, status }) => (status === 'deleted' ? [] : path));
    return { paths, readBase: (path) => readText(history, base.commit, path) };
  }

  private async treeAt(snapshot: Snapshot, signal: AbortSignal): Promise<CheckerTree> {
    const tree = await this.workspace.checkerTree();
    if (this.options.setUp && !this.isSetUp) {
      // It has the network, so it runs on the user's own files.
      await tree.checkout((this.base ?? snapshot).commit);
      await this.options.setUp(tree.sandbox, signal);
      await tree.keepExtras();
      this.isSetUp = true;
    }
    await tree.checkout(snapshot.commit);
    return tree;
  }

  /** Dependencies, build output, caches and temporary files are the user's own again. */
  private async renew(): Promise<void> {
    await this.workspace.dropCheckerTree();
    this.visitors.clear();
    this.installer.forget();
    this.isSetUp = false;
  }
}
