import { setTimeout as sleep } from 'node:timers/promises';
import type { Snapshot } from '../workspace/types.ts';
import type { Baseline } from './baseline.ts';
import { borneBy } from './choose.ts';
import { type Comparison, gainsOf, idsOf, sinceAnchor } from './compare.ts';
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
}

export interface StepResult {
  checkpoint: number;
  comparisons: Comparison[];
  /** False while slower checks are still running. */
  complete: boolean;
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
  private readonly current = new Map<Check, Comparison>();
  /** What each check had gained, by tree. */
  private readonly gains = new Map<string, Map<Check, Set<string>>>();
  private readonly relatedSeconds = new Map<Check, number>();
  private readonly startedAt = Date.now();
  private surveyed = false;
  private news?: StepResult;
  private failure?: unknown;
  private job?: Job;

  /** `survey` is the baseline's own run, which every other check waits behind. */
  constructor(
    private readonly baseline: Baseline,
    private readonly checks: Check[],
    private readonly files: ProjectFiles,
    private readonly survey: Promise<unknown>,
  ) {
    const settled = () => {
      this.surveyed = true;
    };
    survey.then(settled, settled);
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
    // A baseline that has outlasted one wait would outlast the next, too.
    if (!this.surveyed) await wait(WAIT_SECONDS - (began - this.startedAt) / 1000);
    if (this.surveyed) await wait(WAIT_SECONDS - (Date.now() - began) / 1000);
  }

  /** Drops what is running, and what is known, about the tree before this one. */
  supersede({ touched }: Checkpoint): void {
    this.job?.cancel.abort();
    this.job = undefined;
    this.news = undefined;
    for (const check of this.checks) if (borneBy(check, touched).length) this.current.delete(check);
  }

  /** Results that have not been taken yet. */
  take(): StepResult | undefined {
    if (this.failure) throw this.failure;
    const { news } = this;
    this.news = undefined;
    return news;
  }

  /** Makes way for the gate. A whole check that is already running on its tree is left to finish. */
  yieldTo({ tree }: Snapshot): void {
    if (this.job?.checkpoint.tree !== tree || !this.job.whole) this.job?.cancel.abort();
    this.job = undefined;
    this.news = undefined;
    this.current.clear();
  }

  private async runAll(job: Job, signal: AbortSignal, stopWaiting: () => void): Promise<void> {
    await this.survey;
    const { checkpoint } = job;
    const held = this.gains.get(job.anchor.tree);
    const publish = (complete: boolean) => {
      const known = this.checks.flatMap((check) => this.current.get(check) ?? []);
      const comparisons = known.map((each) => sinceAnchor(each, held?.get(each.check) ?? new Set()));
      if (complete) this.gains.set(checkpoint.tree, new Map(known.map((each) => [each.check, idsOf(gainsOf(each))])));
      if (complete || known.length) this.news = { checkpoint: checkpoint.checkpoint, comparisons, complete };
    };
    for (const { check, related, seconds } of await this.schedule(checkpoint)) {
      if (seconds > WAIT_SECONDS) stopWaiting();
      job.whole = !related;
      const comparison = await this.baseline.compare(checkpoint, check, { signal, related });
      if (this.job !== job) return;
      if (related) this.relatedSeconds.set(check, comparison.run.seconds);
      // That no test bears on these files says nothing.
      if (!related || comparison.run.status !== 'empty') this.current.set(check, comparison);
      publish(false);
    }
    if (this.job === job) publish(true);
  }

  /** What is due, quickest first, with the time that each is expected to take. */
  private async schedule({ files }: Checkpoint): Promise<{ check: Check; related?: string[]; seconds: number }[]> {
    const due = [];
    for (const check of this.checks) {
      if (check.when === 'gate' || this.current.has(check) || (await this.baseline.isLeftOut(check))) continue;
      if (files.length && !borneBy(check, files).length) continue;
      const { seconds } = await this.baseline.of(check);
      if (seconds <= SLOW_SECONDS || check.when === 'step') due.push({ check, seconds });
      else if (files.length && (await canRunRelated(check, this.files))) {
        due.push({ check, related: borneBy(check, files), seconds: this.relatedSeconds.get(check) ?? 0 });
      }
    }
    return due.sort((a, b) => a.seconds - b.seconds);
  }
}
