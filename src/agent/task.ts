import type { Checkpoint } from '../checks/step-checks.ts';
import type { RunEvent, ToolCall } from '../core/events.ts';
import type { Outcome } from '../core/outcome.ts';
import { type PromptName, type PromptValues, prompt } from '../core/prompts.ts';
import type { Recorder } from './recorder.ts';
import { lastCheckpoint, type TaskState } from './state/state.ts';

/** Thrown, or given as an abort's reason, to end a task with a named outcome. */
export class Stop extends Error {
  constructor(
    readonly outcome: Outcome,
    reason: string,
  ) {
    super(reason);
  }
}

/** A run's latest task while it is worked on: its state, its signal, and its way to speak to the model and the user. */
export class Task {
  readonly startedAt = Date.now();
  /** The latest reply's calls before redaction: a file gets what the model wrote, not a placeholder. */
  rawCalls: ToolCall[] = [];
  /** What the model has been told once, and need not hear again. */
  readonly told = new Set<string>();
  /** Said to the model before its next request, by work that ends in the background. */
  readonly outbox: (() => void)[] = [];
  /** The user wants to go on without the verdict. */
  isHurried = false;
  private readonly stopper = new AbortController();
  private readonly checksStopper = new AbortController();
  private onHurry = (): void => {};
  private readonly index: number;
  private doChecksOutliveIt = false;

  constructor(
    readonly recorder: Recorder,
    timeoutSeconds?: number,
  ) {
    this.index = recorder.state.tasks.length - 1;
    if (!timeoutSeconds) return;
    const reason = new Stop('budget', `The time limit of ${timeoutSeconds} s was reached (--timeout).`);
    const timer = setTimeout(() => this.stop(reason), Math.min(timeoutSeconds * 1000, 2 ** 31 - 1));
    this.signal.addEventListener('abort', () => clearTimeout(timer));
  }

  get signal(): AbortSignal {
    return this.stopper.signal;
  }

  /** Aborts with `signal`, unless the checks were left running. */
  get checksSignal(): AbortSignal {
    return this.checksStopper.signal;
  }

  get state(): TaskState {
    return this.recorder.state.tasks[this.index] ?? this.recorder.task;
  }

  /** The tree as of the last checkpoint. */
  get head(): Checkpoint {
    const head = lastCheckpoint(this.state);
    if (!head) throw new Error('The tree is not ready.');
    return head;
  }

  /** The tree that the task began with: the user's, with any work that they have not applied yet. */
  get start(): Checkpoint {
    return this.state.checkpoints[0] ?? this.head;
  }

  stop(reason: unknown): void {
    this.stopper.abort(reason);
    if (!this.doChecksOutliveIt) this.checksStopper.abort(reason);
  }

  /** Has the gate stop waiting for the checks. */
  hurry(): void {
    this.isHurried = true;
    this.onHurry();
  }

  /** What the work gives, or undefined as soon as the user will not wait for it. */
  unlessHurried<Result>(work: Promise<Result>): Promise<Result | undefined> {
    const hurried = new Promise<undefined>((resolve) => {
      this.onHurry = () => resolve(undefined);
      if (this.isHurried) resolve(undefined);
    });
    return Promise.race([work, hurried]);
  }

  leaveChecksRunning(): void {
    this.doChecksOutliveIt = true;
  }

  stopChecks(): void {
    this.checksStopper.abort(new Stop('interrupted', 'The checks were stopped.'));
  }

  record<Event extends RunEvent>(event: Event): Event {
    // There is more to do than to wait, and the model is about to hear what the user said.
    if (event.type === 'turnback') this.isHurried = false;
    return this.recorder.record(event);
  }

  /** Says a prompt to the model. */
  tell<Name extends PromptName>(topic: Name, ...values: PromptValues<Name>): void {
    this.record({ type: 'feedback', topic, text: prompt(topic, ...values) });
  }

  /** Whether this is the first time that it is asked about `key`. */
  isNews(key: string): boolean {
    return !this.told.has(key) && Boolean(this.told.add(key));
  }

  notify(text: string): void {
    this.record({ type: 'notice', text });
  }

  /** Takes back a claim of "done" that the model made before it could know what this step came to. */
  reconsider(): void {
    if (!this.state.claim) return;
    this.record({ type: 'turnback', cause: 'user', by: 'step' });
    this.tell('finish-early');
  }
}
