import pLimit from 'p-limit';
import { attachImages } from '../agent/context/attach.ts';
import { foldNow } from '../agent/context/fold.ts';
import { includeMentioned } from '../agent/context/include.ts';
import type { LoopHooks } from '../agent/hooks.ts';
import type { Inbox } from '../agent/inbox.ts';
import { openTask, runLoop } from '../agent/loop.ts';
import type { Parts, TaskParts } from '../agent/parts.ts';
import { closeOpenCalls, reopen, reportUnsaved } from '../agent/phases/conclude.ts';
import { profileOf } from '../agent/profile.ts';
import type { Listener } from '../agent/recorder.ts';
import { Run, type RunOptions } from '../agent/run.ts';
import { expandCommand } from '../agent/skills/commands.ts';
import { committableTask, pendingTask, phaseOf, type RunState, type TaskState } from '../agent/state/state.ts';
import { isOpen } from '../agent/state/team.ts';
import { Stop, type Task } from '../agent/task.ts';
import { UsageError } from '../core/errors.ts';
import type { CheckReport, EventOf, Receipt, RunEvent, TaskTerms } from '../core/events.ts';
import { prompt } from '../core/prompts.ts';
import type { Model } from '../model/types.ts';
import { checkGrant, standingAccess } from '../policy/grants.ts';
import { InstallAccess } from '../policy/install-access.ts';
import type { CommandResult } from '../sandbox/types.ts';
import { findRun } from '../store/runs.ts';
import { saveKnownFailures } from '../store/settings/save.ts';
import { cancelMembers } from '../team/roster.ts';
import { team } from '../team/team.ts';
import type { McpServer } from '../tools/mcp/server.ts';
import type { ApplyOptions } from '../workspace/apply/apply.ts';
import { editsOf } from '../workspace/edits.ts';
import { checkNow, lastUndone, rewind, rewindConversation, runUsersCommand } from './between-tasks.ts';
import { applyTask, changeOf, commitTask, deliveringFrom, delivery, type Undone, undoTask } from './deliver.ts';
import { openEnvironment, type SessionEnvironment } from './environment.ts';
import type { SessionOptions } from './options.ts';

/** Every front end starts here. One that has looked at the project already passes on its `environment`. */
export async function createSession(
  options: SessionOptions = {},
  environment?: SessionEnvironment,
  startFrom?: RunOptions['startFrom'],
  inbox?: Inbox,
): Promise<Session> {
  return new Session(environment ?? (await openEnvironment(options)), options, { startFrom, inbox });
}

/** One run of one or more tasks. Requests go in and are done in the order that they came; events come out. */
export class Session {
  private readonly run: Run;
  private readonly inTurn = pLimit(1);
  /** The task or command that an interrupt would stop. */
  private busy?: { stop(reason: unknown): void };
  private current?: TaskParts;
  private isClosed = false;

  constructor(
    readonly environment: SessionEnvironment,
    private readonly options: SessionOptions,
    given: Pick<RunOptions, 'startFrom' | 'inbox'> = {},
  ) {
    const { approver, conversation: isConversation } = options;
    const resume = options.resume && findRun(environment.project.root, options.resume);
    environment.secrets.scan();
    this.run = new Run(environment, { approver, isConversation, resume, ...given });
    this.run.recorder.record({ type: 'flags', flags: environment.flags });
  }

  /** The run's id, as `belay show` and the `resume` option take it. */
  get id(): string {
    return this.run.id;
  }

  /** What the user should hear before any work, such as settings that were ignored. */
  get notices(): string[] {
    return this.environment.notices;
  }

  get state(): RunState {
    return this.run.recorder.state;
  }

  /** All that the run has stored, read back from the disk as far as it is asked for. */
  get events(): Iterable<RunEvent> {
    return this.run.recorder.journal.events();
  }

  /** Gives the function that unsubscribes. */
  subscribe(listener: Listener): () => void {
    return this.run.recorder.subscribe(listener);
  }

  /** Has the model make a change. It resolves to the receipt, whatever the outcome. No `@` in `context` names a file. */
  runTask(text: string, context = ''): Promise<Receipt> {
    return this.enqueue(() => this.startTyped('change', text, { context }));
  }

  /** Has the model answer a question. Nothing can change. */
  ask(question: string, context = ''): Promise<Receipt> {
    return this.enqueue(() => this.startTyped('ask', question, { context }));
  }

  /** Asks how the model would do a task. */
  plan(text: string, context = ''): Promise<Receipt> {
    return this.enqueue(() => this.startTyped('ask', text, { context, isPlan: true }));
  }

  /** Makes the checks pass. If they already do, it needs no model. */
  fix(text = prompt('fix'), terms: TaskTerms = {}): Promise<Receipt> {
    return this.enqueue(() => {
      this.begin({ kind: 'fix', text, attempts: this.attempts, terms });
      // The text may quote a log, so it names no image.
      attachImages(this.run, '', this.environment.images.splice(0));
      return this.work();
    });
  }

  /** Takes the unapplied work through the gate again, with a review. */
  review(): Promise<Receipt> {
    return this.judgeAgain({ text: prompt('review-wanted'), review: true });
  }

  /** Takes the unapplied work through the gate again. The model is asked only to mend what that finds. */
  prove(): Promise<Receipt> {
    return this.judgeAgain({ text: prompt('proof-wanted') });
  }

  /** Goes on with the latest task from where it stopped. */
  resume(message?: string): Promise<Receipt> {
    return this.enqueue(() => {
      const task = this.state.tasks.at(-1);
      if (!task) throw new UsageError('There is no task to go on with.');
      // What was only cut short goes on as it was.
      const fellShort = ['failed', 'blocked', 'unverified'].includes(task.ending?.outcome ?? '');
      this.environment.secrets.scan();
      this.run.background.stop(task.number);
      reopen(this.run.recorder, fellShort && !task.team.members.some(isOpen) ? this.attempts : undefined);
      attachImages(this.run, '', this.environment.images.splice(0));
      if (message) this.steer(message);
      return this.work();
    });
  }

  /** Lists the old failures that hold up the latest task under `knownFailures`, and takes it through the gate again. */
  acceptFailures(names: string[]): Promise<Receipt> {
    return this.enqueue(() => {
      const { claim } = this.run.recorder.task;
      if (!claim) throw new UsageError('The latest task did not reach the gate.');
      saveKnownFailures(this.environment.project.root, names);
      this.environment.settings.knownFailures.push(...names);
      reopen(this.run.recorder);
      return this.work((task) => task.record(claim));
    });
  }

  /** The model hears this before its next step. */
  steer(text: string): void {
    for (const run of [this.run, ...this.run.children]) run.inbox.steer(text);
  }

  /** What was said to steer, and has not reached the model. */
  get unheard(): readonly string[] {
    return this.run.inbox.unheard;
  }

  takeUnheard(): string[] {
    return this.run.inbox.takeUnheard();
  }

  /** Stops what is running. Its work is kept. */
  interrupt(): void {
    this.busy?.stop(new Stop('interrupted', 'Interrupted.'));
  }

  /** Whether the running task has a change, and waits for nothing but its final checks. */
  get isAtGate(): boolean {
    if (!this.current) return false;
    const { task, profile } = this.current;
    return phaseOf(task.state, profile) === 'gate' && task.state.worked;
  }

  /** Ends a task that is at the gate, as `unverified`. Its checks go on, and a `judged` event brings their verdict. */
  checkInBackground(): void {
    if (this.isAtGate) this.current?.task.hurry();
  }

  /** The tasks whose checks go on in the background. */
  get unjudged(): number[] {
    return this.run.background.tasks;
  }

  /** Ends the final checks now, in the background too. The work is kept, unproved. */
  skipChecks(): void {
    if (this.isAtGate) this.busy?.stop(new Stop('unverified', 'The checks were skipped.'));
    this.run.background.stop();
  }

  /** Gives a grant for the rest of the run, as an answer of "always" does. */
  grant(grant: string): void {
    const fault = checkGrant(grant);
    if (fault) throw new UsageError(fault);
    const words = { action: grant, reason: 'The user gave it unasked.' };
    this.run.recorder.record({ type: 'approval', grant, granted: true, by: 'user', always: true, ...words });
  }

  /** Takes back a grant that was given for the rest of the run. */
  revoke(grant: string): void {
    if (!this.state.grants.includes(grant))
      throw new UsageError(`"${grant}" was not granted in this conversation. A lasting grant is in the settings.`);
    this.run.recorder.record({ type: 'revoked', grant });
    const { allow, deny } = this.environment.settings;
    this.run.reached = new InstallAccess(standingAccess([...allow, ...this.state.grants], deny));
  }

  get contextWindow(): number | undefined {
    return this.run.model?.contextWindow;
  }

  get servers(): McpServer[] {
    return this.run.servers.all;
  }

  /** About how large the next request would be, in tokens. Zero before the first. */
  get contextTokens(): number {
    const { history, state } = this.run.recorder;
    return state.contextTokens && Math.max(state.contextTokens + history.tokens - history.tokensAtRequest, 1);
  }

  /** Folds all old steps now. Resolves to false if there were none. */
  compact(): Promise<boolean> {
    return this.enqueue(async () => foldNow(this.run.recorder));
  }

  setModel(model: Model): void {
    this.run.model = model;
  }

  /** The work that is not applied yet, as a diff. */
  async patch(): Promise<string> {
    const task = pendingTask(this.state);
    if (!task) return '';
    const { base, commit } = editsOf(changeOf(this.run.id, task));
    const { workspace } = await this.run.open();
    return (await workspace.history.patch(base, commit)).toString();
  }

  /** Merges the unapplied work into the user's files. */
  apply(options?: ApplyOptions): Promise<void> {
    return this.enqueue(() => applyTask(deliveringFrom(this.run), this.pending(), options));
  }

  /** Commits the latest change alone, applying it first if need be. Gives the commit's id. */
  commit(message: string): Promise<string> {
    return this.interruptibly((signal) =>
      commitTask(deliveringFrom(this.run), committableTask(this.state) ?? this.applied(), message, { signal }),
    );
  }

  /** Takes the change that was applied last out of the user's files. */
  undo(): Promise<Undone> {
    return this.enqueue(() => undoTask(deliveringFrom(this.run), this.applied()));
  }

  /** Applies the change that was undone last again. Gives the number of its task. */
  redo(): Promise<number> {
    return this.enqueue(async () => {
      const task = lastUndone(this.run);
      await applyTask(deliveringFrom(this.run), task);
      return task.number;
    });
  }

  /** Drops the unapplied work. Its commits stay. */
  discard(): Promise<void> {
    return this.enqueue(async () => {
      const task = this.pending().number;
      this.run.background.stop(task);
      this.run.recorder.record({ type: 'discarded', task });
    });
  }

  /** The tasks that `rewindTo` takes. */
  get rewindable(): TaskState[] {
    return this.run.recorder.history.markedTasks.flatMap((number) => this.state.tasks[number - 1] ?? []);
  }

  /** Takes the conversation back to before a task, and drops the unapplied work from there on. */
  rewindTo(task: number): Promise<void> {
    return this.enqueue(async () => rewindConversation(this.run, task));
  }

  /** Takes the unapplied work back to one of its task's checkpoints. */
  rewind(checkpoint: number): Promise<void> {
    return this.enqueue(() => rewind(this.run, checkpoint));
  }

  /** Runs every check on what the user has now, with the unapplied work on top. */
  check(): Promise<CheckReport[]> {
    return this.interruptibly((signal) => checkNow(this.run, signal));
  }

  /** Runs the user's own command in their checkout, unconfined. */
  shell(command: string): Promise<CommandResult> {
    return this.interruptibly((signal) => runUsersCommand(this.run, command, signal));
  }

  /** Stops what is running, refuses what still waits, and ends the run's processes. */
  async close(): Promise<void> {
    if (this.isClosed) return;
    this.isClosed = true;
    this.interrupt();
    await this.inTurn(() => this.run.close());
  }

  private enqueue<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.inTurn(() => {
      if (this.isClosed) throw new UsageError('This session is closed. Open its run again with the `resume` option.');
      return work();
    });
  }

  /** Does other work in its turn, so that `interrupt` stops it. */
  interruptibly<Result>(work: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
    return this.enqueue(() => {
      const stopper = new AbortController();
      this.busy = { stop: (reason) => stopper.abort(reason) };
      return work(stopper.signal);
    });
  }

  private judgeAgain(request: { text: string; review?: true }): Promise<Receipt> {
    return this.enqueue(() => {
      const { claim, plan } = this.pending();
      const { summary = '', evidence = [] } = claim ?? {};
      this.begin({ ...request, kind: 'change' });
      // Its acceptance commands and constraints still hold.
      if (plan) this.run.recorder.record({ type: 'plan', plan });
      return this.work((task) => task.record({ type: 'finish', summary, evidence, implied: false }));
    });
  }

  private get attempts(): number | undefined {
    const { attempts = 1 } = this.environment.flags;
    return attempts > 1 ? attempts : undefined;
  }

  private async startTyped(kind: 'change' | 'ask', typed: string, { context = '', isPlan = false }): Promise<Receipt> {
    const text = [expandCommand(typed, this.environment.extensions), context].filter(Boolean).join('\n\n');
    this.begin({ text, kind, attempts: kind === 'change' ? this.attempts : undefined });
    if (isPlan) this.run.recorder.record({ type: 'feedback', topic: 'plan-first', text: prompt('plan-first') });
    // Only what the user typed may name a file: a command's text can come with the project.
    await includeMentioned(this.run, typed, this.environment.images.splice(0));
    return this.work();
  }

  private begin(task: Omit<EventOf<'task'>, 'type' | 'task' | 'model'>): void {
    const { settings, secrets, flags } = this.environment;
    const { recorder, model } = this.run;
    if (this.state.tasks.length) secrets.scan();
    // A task that was cut short may have left calls without a result, and members at work.
    closeOpenCalls(recorder);
    reportUnsaved(recorder);
    cancelMembers(this.run);
    const terms = { ...task.terms, requireProof: flags.requireProof };
    recorder.record({
      type: 'task',
      task: this.state.tasks.length + 1,
      ...task,
      terms,
      model: model?.name ?? settings.model ?? '',
    });
  }

  private async work(whenReady?: (task: Task) => void): Promise<Receipt> {
    const { requireProof, review = this.environment.settings.review } = this.environment.flags;
    const isConversation = this.options.conversation;
    const parts = openTask(this.run, profileOf(this.run.recorder.task, { isConversation, requireProof }));
    [this.busy, this.current] = [parts.task, parts];
    // A failure has stopped the task, which the loop then reports.
    if (whenReady) await parts.workspace.then(() => whenReady(parts.task)).catch(() => {});
    return runLoop(parts, [
      (lead: TaskParts) => team(lead, { review }),
      ...(isConversation ? [] : [keepUnheard]),
      (lead: TaskParts) => delivery(lead, this.options),
    ]);
  }

  private pending(): TaskState {
    const task = pendingTask(this.state);
    if (!task) throw new UsageError('There is no unapplied change.');
    return task;
  }

  private applied(): TaskState {
    const task = this.state.tasks.findLast(({ fate }) => fate === 'applied');
    if (!task) throw new UsageError('Nothing has been applied in this conversation.');
    return task;
  }
}

/** `resume "a message"` may stop again before the next step, and nobody is there to hand the words back to. */
function keepUnheard({ run, task }: Parts<'run' | 'task'>): LoopHooks {
  return {
    afterTask() {
      if (run.inbox.unheard.length && task.state.claim) task.record({ type: 'turnback', cause: 'user' });
      for (const text of run.inbox.takeUnheard()) task.record({ type: 'message', text });
      return undefined;
    },
  };
}
