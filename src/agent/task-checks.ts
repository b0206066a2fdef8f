// A task's checks. They start only once there is code to judge: a question or a change to prose runs no suite.
import { aborted } from 'node:util';
import { Baseline } from '../checks/baseline.ts';
import type { Checker } from '../checks/checker.ts';
import { keyOf } from '../checks/choose.ts';
import { type Comparison, reportOf } from '../checks/compare.ts';
import { isProse } from '../checks/coverage/source-files.ts';
import { describeChecks, whyInstead, whyLeftOut } from '../checks/describe.ts';
import { detectAgain, mayChangeChecks } from '../checks/detect/again.ts';
import { dueAtStart } from '../checks/packages.ts';
import { filesOf } from '../checks/project-files.ts';
import { type Checkpoint, StepChecks } from '../checks/step-checks.ts';
import type { Check, ProjectFiles } from '../checks/types.ts';
import type { Snapshot } from '../workspace/types.ts';
import type { Profile } from './profile.ts';
import type { Run } from './run.ts';
import type { Task } from './task.ts';

interface Chosen {
  checker: Checker;
  base: Snapshot;
  /** The base with any unapplied work on top. */
  start?: Snapshot;
  files: ProjectFiles;
  list: Check[];
  areDetected: boolean;
}

export class TaskChecks {
  /** As chosen on the base. */
  readonly list: Check[];
  readonly areDetected: boolean;
  /** The base's files. */
  readonly files: ProjectFiles;
  readonly baseline: Baseline;
  /** Resolves once no earlier task's checks are running, and the checker is this task's; or when it stops. */
  readonly turn: Promise<void>;
  private readonly task: Task;
  private readonly profile: Profile;
  private readonly startingTree: Snapshot;
  private started?: { results: Promise<Comparison[]>; atSteps: StepChecks };

  constructor({ run, task, profile }: { run: Run; task: Task; profile: Profile }, chosen: Chosen) {
    const { checker, base } = chosen;
    [this.task, this.profile, this.startingTree] = [task, profile, chosen.start ?? task.start];
    [this.list, this.areDetected, this.files] = [chosen.list, chosen.areDetected, chosen.files];
    // `fix` was told to run the checks.
    const options = { needsNewTree: !run.parent, mayRemember: !profile.startsWithChecks };
    this.baseline = new Baseline(checker, base, task.checksSignal, options);
    const handedOver = run.background.settled.then(() => (run.parent ? undefined : checker.startFrom(base)));
    this.turn = Promise.race([handedOver, aborted(task.checksSignal, this)]);
    // That there is no check is news too, and costs nothing.
    if (run.parent || !this.list.length) this.start();
  }

  /** Their results on the tree that the task begins with. Asking for them starts the checks. */
  get baselineResults(): Promise<Comparison[]> {
    return this.start().results;
  }

  /** Undefined until the checks have started. */
  get atSteps(): StepChecks | undefined {
    return this.started?.atSteps;
  }

  /** Starts the checks, unless all of these files are prose. */
  startFor(files: string[]): StepChecks | undefined {
    return files.every(isProse) ? this.atSteps : this.start().atSteps;
  }

  start(): { results: Promise<Comparison[]>; atSteps: StepChecks } {
    if (!this.started) {
      const results = this.runBaseline();
      results.catch((error) => this.task.stop(error));
      this.started = { results, atSteps: new StepChecks(this.baseline, this.at, this.files, results) };
    }
    return this.started;
  }

  /** The checks of a later tree, whose manifests may name others. */
  readonly at = async ({ commit, files: changed }: Checkpoint): Promise<Check[]> => {
    const { profile, list } = this;
    if (profile.inheritedChecks) return profile.inheritedChecks();
    if (!this.areDetected || !mayChangeChecks(list, changed)) return list;
    const { found, dropped } = await detectAgain(list, await filesOf(this.baseline.checker.workspace, commit));
    return [...dropped, ...found];
  };

  private async runBaseline(): Promise<Comparison[]> {
    const { task, profile } = this;
    const all = (await profile.inheritedChecks?.()) ?? this.list;
    await this.turn;
    const due = await this.baseline.chooseAll(profile.startsWithChecks ? all : dueAtStart(all));
    const comparisons = await this.baseline.resultsOn(this.startingTree, due);
    // Each package's baseline waits until a change affects it.
    if (!profile.isUnjudged && (due.length || !all.length)) reportBaseline(task, due, comparisons);
    return comparisons;
  }
}

function reportBaseline(task: Task, checks: Check[], comparisons: Comparison[]): void {
  // After its end, the task's receipt may be written and the next task begun.
  if (task.signal.aborted || task.state.checkedAt !== undefined) return;
  const ran = new Set(comparisons.map(({ check }) => keyOf(check)));
  for (const check of checks) {
    if (!ran.has(keyOf(check))) task.notify(whyLeftOut(check));
    else if (check.insteadOf) task.notify(whyInstead(check));
  }
  const reports = comparisons.map(reportOf);
  const recorded = task.record({ type: 'checks', stage: 'baseline', checkpoint: 0, checks: reports });
  task.outbox.push(() => {
    // Once newer results are in, failures that may be long fixed would only mislead.
    if (task.state.checks !== recorded.checks) return;
    task.tell(reports.length ? 'baseline' : 'no-checks', { checks: describeChecks(reports, task.told) });
  });
}
