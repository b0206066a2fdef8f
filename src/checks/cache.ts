import { lstatSync } from 'node:fs';
import path from 'node:path';
import { standingAccess } from '../policy/grants.ts';
import { DiskCache, FolderCache } from '../store/disk-cache.ts';
import { readableEntries } from '../store/files.ts';
import { projectDir } from '../store/paths.ts';
import type { Settings } from '../store/settings/schema.ts';
import type { Workspace } from '../workspace/types.ts';
import type { Check, CheckRun, Finding } from './types.ts';

const MOST_FAILURES_KEPT = 50;

/** What npm, pnpm and yarn rewrite in `node_modules` at every install. */
const INSTALL_MARKERS = ['.package-lock.json', '.modules.yaml', '.yarn-integrity', '.yarn-state.yml'];

function changedAt(file: string): number | undefined {
  return lstatSync(file, { throwIfNoEntry: false })?.ctimeMs;
}

/** The places in an ignored entry whose times move when it, or what is installed in it, changes. */
function markersOf(entry: string): string[] {
  if (!entry.endsWith('/')) return [entry];
  if (path.basename(entry) === 'node_modules') return [entry, ...INSTALL_MARKERS.map((name) => entry + name)];
  const lib = path.join(entry, 'lib');
  const pythons = readableEntries(lib).filter((child) => child.isDirectory() && child.name.startsWith('python'));
  return [entry, ...pythons.map(({ name }) => path.join(lib, name, 'site-packages'))];
}

/** What a check's result depends on beside its tree. It differs once the user has installed something. */
export async function surroundingsOf(root: string, { setup, sandbox, allow, deny }: Settings, workspace: Workspace) {
  const markers = (await workspace.provided()).flatMap((entry) => markersOf(path.join(root, entry)));
  return [process.version, setup, standingAccess(allow, deny), sandbox, markers, markers.map(changedAt)];
}

function identityOf({ command, cwd, junit }: Check) {
  return [command, cwd, junit];
}

/** What a project's checks gave on which trees, and how long they took, from one command to the next. */
export class CheckCache {
  private readonly results: DiskCache<Finding[]>;
  private readonly runs: FolderCache<CheckRun>;
  private readonly timings: DiskCache<number>;
  private readonly working: DiskCache<string>;

  constructor(
    private readonly root: string,
    private readonly settings: Settings,
    private readonly workspace: Workspace,
  ) {
    this.results = new DiskCache(path.join(projectDir(root), 'check-results.json'));
    this.runs = new FolderCache(path.join(projectDir(root), 'baselines'));
    this.timings = new DiskCache(path.join(projectDir(root), 'check-timings.json'));
    this.working = new DiskCache(path.join(projectDir(root), 'check-commands.json'));
  }

  /** A check and its alternatives, each as a check that has none. The one that last worked comes first. */
  candidatesFor({ alternatives = [], ...check }: Check): Check[] {
    const all = [
      check,
      ...alternatives.map((each) => ({ ...check, source: undefined, ...each, insteadOf: check.command })),
    ];
    const working = this.working.get(identityOf(check));
    return all.sort((a, b) => Number(b.command === working) - Number(a.command === working));
  }

  noteWorking(check: Check, { command }: Check): void {
    this.working.set(identityOf(check), command);
  }

  /** What failed when the check last ran on this tree with today's dependencies: nothing, if it passed. */
  async failuresOn(tree: string, check: Check): Promise<Finding[] | undefined> {
    return this.results.get(await this.keyOf(tree, check));
  }

  /** A whole run that an earlier command made on this tree, with today's dependencies. */
  async runOn(tree: string, check: Check): Promise<CheckRun | undefined> {
    const run = this.runs.get(await this.keyOf(tree, check));
    return run && this.isReusable(run) ? run : undefined;
  }

  /** Keeps a whole run for a later baseline. A failure must be shown, and may since have been mended, unless it is known. */
  async keep(tree: string, check: Check, { status, seconds, runner, findings }: CheckRun): Promise<void> {
    // Messages stay out: they are not redacted.
    const run = { status, seconds, runner, findings: findings.map(({ message: _, ...rest }) => rest), excerpt: '' };
    this.runs.set(await this.keyOf(tree, check), this.isReusable(run) ? run : undefined);
  }

  private isReusable({ status, findings }: CheckRun): boolean {
    const failures = findings.filter((finding) => finding.status === 'failed');
    const known = new Set(this.settings.knownFailures);
    const areKnown = failures.length > 0 && failures.every(({ kind, name }) => kind === 'test' && known.has(name));
    return status === 'passed' || (status === 'failed' && areKnown);
  }

  secondsOf(check: Check): number | undefined {
    return this.timings.get([identityOf(check), Boolean(check.related)]);
  }

  noteSeconds(check: Check, seconds: number): void {
    this.timings.set([identityOf(check), Boolean(check.related)], seconds);
  }

  async note(tree: string, check: Check, { status, seconds, findings }: CheckRun): Promise<void> {
    // Messages stay out: they are not redacted.
    const failures = findings
      .filter((finding) => finding.status === 'failed')
      .map(({ id, name, kind, status }) => ({ id, name, kind, status }));
    const isNamed = status === 'failed' && failures.length > 0 && failures.length <= MOST_FAILURES_KEPT;
    this.results.set(await this.keyOf(tree, check), status === 'passed' || isNamed ? failures : undefined);
    // A failure may come early, and a timeout may be the tree's fault.
    if (status === 'passed') this.noteSeconds(check, seconds);
  }

  private async keyOf(tree: string, check: Check) {
    const surroundings = await surroundingsOf(this.root, this.settings, this.workspace);
    return [tree, identityOf(check), check.related, surroundings];
  }
}
