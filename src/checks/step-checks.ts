import { setTimeout as sleep } from 'node:timers/promises';
import type { Effects } from '../core/delivery.ts';
import type { Snapshot } from '../workspace/types.ts';
import type { Baseline } from './baseline.ts';
import { borneBy, keyOf } from './choose.ts';
import { type Comparison, passingAt, sinceAnchor } from './compare.ts';
import { wasNeverInstalled } from './detect/again.ts';
import { scopeOf } from './packages.ts';
import { canRunRelated } from './run-check.ts';
import type { Check, ProjectFiles } from './types.ts';

/** How long a step waits for its checks. Slower ones go on in the background. */
export const WAIT_SECONDS = 10;
/** Slower checks wait for the gate, with related tests standing in. */
export const SLOW_SECONDS = 60;

export interface Checkpoint extends Snapshot {
  checkpoint: number;
  /** Changed since the checkpoint before. */
  touched: string[];
  /** Changed since the base. */
  files: string[];
  /** Those of `files` that are gone. */
  deleted?: string[];
  moved?: [from: string, to: string][];
  effects?: Effects;
}

export interface StepResult {
  checkpoint: number;
  comparisons: Comparison[];
  /** False while slower checks are still running. */
  complete: boolean;
  /** Checks that bear on the change, and run in full only at the gate. */
  deferred: Check[];
}

/** `seconds` is what it took on the starting tree. */
export function isDueAtSteps({ when }: Check, seconds: number): boolean {
  return when ? when === 'step' : seconds <= SLOW_SECONDS;
}

function bearOnNone(checks: Check[], { files }: Checkpoint): boolean {
  return files.length > 0 && checks.length > 0 && checks.every((check) => !borneBy(check, files).length);
}

interface Due {
  check: Check;
  related?: string[];
  /** How long it is expected to take. */
  seconds: number;
}

interface Job {
  checkpoint: Checkpoint;
  anchor: Snapshot;
  cancel: AbortController;
  /** Whether the check that is running covers all its tests. */
  whole: boolean;
}

/** Checks each checkpoint as far as is quick, and goes on with the rest until a newer one supersedes it. */
export class StepChecks {
  /** Each check's latest result, for as long as no file that it bears on has changed. */
  private readonly current = new Map<string, Comparison>();
  /** The results of each tree that was checked to the end. */
  private readonly finished = new Map<string, Comparison[]>();
  private readonly relatedSeconds = new Map<string, number>();
  private readonly startedAt = Date.now();
  private hasBaseline = false;
  private news?: StepResult;
  private failure?: unknown;
  private job?: Job;

  /** `baselineResults` is the baseline's own run, which every other check waits behind. */
  constructor(
    private readonly baseline: Baseline,
    private readonly checksOf: (checkpoint: Checkpoint) => Promise<Check[]>,
    private readonly files: ProjectFiles,
    private readonly baselineResults: Promise<Comparison[]>,
  ) {
    const settled = () => {
      this.hasBaseline = true;
    };
    baselineResults.then(settled, settled);
  }

  /** Resolves when the quick checks are done, or the wait is over. `take` has the results. */
  async check(checkpoint: Checkpoint, anchor: Snapshot): Promise<void> {
    this.supersede(checkpoint);
    const job: Job = { checkpoint, anchor, cancel: new AbortController(), whole: false };
    this.job = job;
    const signal = AbortSignal.any([job.cancel.signal, this.baseline.signal]);
    const waiting = new AbortController();
    this.runAll(job, signal, () => waiting.abort())
      .catch((error) => {
        if (!signal.aborted) this.failure = error;
      })
      .finally(() => waiting.abort());

    const wait = (seconds: number) =>
      sleep(Math.max(0, seconds * 1000), null, { signal: waiting.signal }).catch(() => {});
    const began = Date.now();
    if (!this.hasBaseline && bearOnNone(await this.checksOf(checkpoint), checkpoint)) return;
    // A baseline that has outlasted one wait would outlast the next, too.
    if (!this.hasBaseline) await wait(WAIT_SECONDS - (began - this.startedAt) / 1000);
    if (this.hasBaseline) await wait(WAIT_SECONDS - (Date.now() - began) / 1000);
  }

  /** Drops what is running, and what is known, about the tree before this one. */
  supersede({ touched }: Checkpoint): void {
    this.job?.cancel.abort();
    this.job = undefined;
    this.news = undefined;
    for (const [key, { check }] of this.current) if (borneBy(check, touched).length) this.current.delete(key);
  }

  /** Results that have not been taken yet. */
  take(): StepResult | undefined {
    if (this.failure) throw this.failure;
    const { news } = this;
    this.news = undefined;
    return news;
  }

  /** Makes way for the gate. A whole check that is already running on its tree is left to finish, if it will count. */
  yieldTo(final: Snapshot): void {
    const { job, baseline } = this;
    if (job?.checkpoint.tree !== final.tree || !job.whole || baseline.checker.isTaintedFor(final)) job?.cancel.abort();
    this.job = undefined;
    this.news = undefined;
    this.current.clear();
  }

  private async runAll(job: Job, signal: AbortSignal, stopWaiting: () => void): Promise<void> {
    const atStart = await this.baselineResults;
    const { checkpoint } = job;
    const atAnchor = this.finished.get(job.anchor.tree) ?? atStart;
    const checks = await this.affectedAt(checkpoint);
    const { due, deferred } = await this.schedule(checks, checkpoint);
    const publish = (complete: boolean) => {
      const known = checks.flatMap((check) => this.current.get(keyOf(check)) ?? []);
      const comparisons = known.map((each) => sinceAnchor(each, passingAt(atAnchor, each.check)));
      if (complete) this.finished.set(checkpoint.tree, known);
      if (complete || known.length) this.news = { checkpoint: checkpoint.checkpoint, comparisons, complete, deferred };
    };
    for (const { check, related, seconds } of due) {
      if (seconds > WAIT_SECONDS) stopWaiting();
      job.whole = !related;
      const comparison = await this.baseline.compare(checkpoint, check, { signal, related });
      if (this.job !== job) return;
      if (related) this.relatedSeconds.set(keyOf(check), comparison.run.seconds);
      // That no test bears on these files says nothing.
      const saysNothing = (related && comparison.run.status === 'empty') || wasNeverInstalled(comparison);
      if (!saysNothing) this.current.set(keyOf(check), comparison);
      publish(false);
    }
    if (this.job === job) publish(true);
  }

  private async affectedAt(checkpoint: Checkpoint): Promise<Check[]> {
    const { baseline, files } = this;
    const repository = { history: baseline.checker.workspace.history, commit: checkpoint.commit, files };
    const { checks, isAffected } = await scopeOf(checkpoint.files, await this.checksOf(checkpoint), repository);
    return baseline.chooseAll(checks.filter(isAffected));
  }

  /** What is due, quickest first, and what waits for the gate. */
  private async schedule(checks: Check[], { files }: Checkpoint): Promise<{ due: Due[]; deferred: Check[] }> {
    const due: Due[] = [];
    const deferred: Check[] = [];
    for (const check of checks) {
      if (this.current.has(keyOf(check)) || (await this.baseline.isLeftOut(check, files))) continue;
      if (files.length && !borneBy(check, files).length) continue;
      const { seconds } = await this.baseline.of(check);
      if (isDueAtSteps(check, seconds)) {
        due.push({ check, seconds });
        continue;
      }
      deferred.push(check);
      if (!check.when && files.length && (await canRunRelated(check, this.files))) {
        due.push({ check, related: borneBy(check, files), seconds: this.relatedSeconds.get(keyOf(check)) ?? 0 });
      }
    }
    return { due: due.sort((a, b) => a.seconds - b.seconds), deferred };
  }
}
