import { Inbox } from '../../agent/inbox.ts';
import { receiptOf } from '../../agent/state/receipt.ts';
import { emptyState, lastCheckpoint, pendingTask, type RunState } from '../../agent/state/state.ts';
import type { SessionEnvironment } from '../../app/environment.ts';
import type { SessionOptions } from '../../app/options.ts';
import type { Session } from '../../app/session.ts';
import type { Checkpoint } from '../../checks/step-checks.ts';
import type { Receipt } from '../../core/events.ts';
import { modelSecrets, openModel } from '../../model/open.ts';
import { loadSettings } from '../../store/settings/load.ts';
import { Activity } from './activity.ts';
import { App, type Controller } from './app.ts';
import { terminalApprover } from './approver.ts';
import type { Question } from './dialog.ts';
import { InputHistory } from './editor/input-history.ts';
import type { InputLine } from './editor/line.ts';
import type { PickedModel } from './setup.ts';
import type { Streams } from './terminal/terminal.ts';
import { loadHighlighter } from './text/highlight.ts';
import { Transcript } from './transcript.ts';

/** How much of a stored conversation is printed again. */
const REPLAYED_EVENTS = 400;

/** What a conversation does with the user's lines, and with a verdict that comes after its task has ended. */
export interface Behaviour extends Controller {
  perform(line: InputLine): Promise<unknown>;
  onLateVerdict(receipt: Receipt): void;
}

/** The user's side of a session. It does what they ask one thing at a time, in the order that they asked. */
export class Conversation {
  readonly app: App;
  readonly transcript: Transcript;
  readonly activity = new Activity();
  /** The session shares it, and its tasks take what steers them. */
  readonly inbox = new Inbox();
  /** Settles once the user has left and all work has stopped. */
  readonly ended: Promise<void>;
  /** Made at the first need, so that an idle launch is quick and stores no run. */
  current: Session | undefined;
  isPlanning = false;
  /** What Belay is doing outside a task. */
  operationLabel: string | undefined;
  /** What the user chose, while the checks ran, to have done with this change once it is verified. */
  onceVerified: { change: string; label: string; action(chat: Conversation): Promise<unknown> } | undefined;
  private readonly behaviour: Behaviour;
  /** Comes once no line is waiting. */
  private deferred: (() => Promise<unknown>) | undefined;
  /** Events that wait for an open question to be answered. */
  private readonly unshown: (() => void)[] = [];
  private busy: Promise<void> | undefined;
  private opening: Promise<Session> | undefined;
  private picked: PickedModel | undefined;
  private isWorking = false;
  private isLeaving = false;
  private offered: AbortController | undefined;
  private end = (): void => {};

  constructor(
    public environment: SessionEnvironment,
    readonly options: SessionOptions,
    behaviourOf: (chat: Conversation) => Behaviour,
    streams?: Streams,
  ) {
    this.behaviour = behaviourOf(this);
    const mayHoldSecret = (text: string) => this.environment.secrets.redactor.mayContainSecret(text);
    this.app = new App(this.behaviour, new InputHistory(environment.project.root, mayHoldSecret), streams);
    this.transcript = new Transcript(this.app);
    this.ended = new Promise((resolve) => {
      this.end = resolve;
    });
  }

  get state(): RunState {
    return this.current?.state ?? emptyState;
  }

  /** The unapplied work. `change` differs whenever its files or its git state do. */
  get unapplied(): (Checkpoint & { change: string }) | undefined {
    const task = pendingTask(this.state);
    const head = task && lastCheckpoint(task);
    return head && { ...head, change: `${head.tree} ${head.effects?.to}` };
  }

  /** Whether a task is running. */
  get isOnTask(): boolean {
    return this.isWorking && !this.operationLabel;
  }

  async session(): Promise<Session> {
    this.opening ??= this.open(undefined);
    this.current = await this.opening.catch((error) => {
      this.opening = undefined;
      throw error;
    });
    return this.current;
  }

  /** Leaves the session for a stored one or, with no id, for a new one. */
  async switchTo(run: string | undefined): Promise<void> {
    const [left, next] = [this.current, run ? await this.open(run) : undefined];
    this.current = next;
    this.opening = next && Promise.resolve(next);
    [this.isPlanning, this.deferred, this.onceVerified] = [false, undefined, undefined];
    if (next) this.replay(next);
    await left?.close();
    if (!next || next.environment === this.environment) return;
    next.environment.settings.autoApply = this.environment.settings.autoApply;
    this.environment = next.environment;
    if (this.picked) await this.useModel(this.picked);
  }

  async useModel(choice: PickedModel): Promise<void> {
    const { project, settings, secrets, flags } = this.environment;
    // What the settings say of one server, such as its key and headers, must not follow the user to another.
    const given = { ...flags, trust: this.options.trust, model: choice.model, baseUrl: choice.baseUrl };
    const { baseUrl, apiKeyEnv, api, headers, contextWindow } = loadSettings(project.root, given);
    const chosen = { ...choice, baseUrl, apiKeyEnv, api, headers, contextWindow };
    const model = await openModel({ ...settings, ...chosen });
    this.picked = choice;
    Object.assign(settings, chosen);
    Object.assign(this.environment.modelSecrets, modelSecrets(settings));
    secrets.redactor.add(this.environment.modelSecrets.values);
    this.current?.setModel(model);
  }

  /** Runs a flow of work and questions, and then the lines that were sent meanwhile. */
  start(flow: () => Promise<unknown>): void {
    this.busy = Promise.resolve()
      .then(flow)
      .catch((error) => {
        this.app.warn(error);
        this.handBack();
      })
      .then(() => {
        this.busy = undefined;
        this.app.refresh();
        this.next();
      });
  }

  /** Work that shows a spinner, and that Esc stops. Without a label, it is a task. */
  async work<Result>(label: string | undefined, run: (session: Session) => Promise<Result>): Promise<Result> {
    const session = await this.session();
    if (this.isLeaving) throw new Error('The conversation is over.');
    [this.isWorking, this.operationLabel] = [true, label];
    this.activity.reset();
    this.app.refresh(0);
    try {
      return await run(session);
    } finally {
      [this.isWorking, this.operationLabel] = [false, undefined];
    }
  }

  /** A question that the user may pass over by saying something else, which then comes next. */
  async offer<Value>(question: Question<Value>): Promise<Value | undefined> {
    if (this.inbox.lines.length) return undefined;
    this.offered = new AbortController();
    const signal = AbortSignal.any([this.offered.signal, ...(question.signal ? [question.signal] : [])]);
    const answer = await this.app.ask({ ...question, takesCommands: true, signal });
    if (answer && 'text' in answer) this.app.send(answer);
    return answer && 'value' in answer ? answer.value : undefined;
  }

  /** False if nothing was going on. */
  interrupt(): boolean {
    if (this.isWorking) this.current?.interrupt();
    this.handBack();
    return this.isWorking;
  }

  /** What was waiting was meant to follow work that went well, so it returns to the input. */
  handBack(): void {
    this.deferred = undefined;
    if (this.inbox.lines.length) this.app.handBack(this.inbox.lines.splice(0));
  }

  /** Waits for work to stop, unless the user asks twice. */
  quit(): void {
    const stopped = this.isLeaving ? undefined : this.busy;
    this.isLeaving = true;
    this.interrupt();
    this.app.dismiss();
    void Promise.resolve(stopped).then(this.end);
  }

  /** A message steers the running task. Other lines wait their turn, but not for a task's final checks. */
  enqueue(line: InputLine): void {
    const session = this.isOnTask ? this.current : undefined;
    // A command that was typed earlier, such as /apply, was meant to follow the verdict.
    if (this.inbox.lines.every(({ steers }) => steers)) session?.checkInBackground();
    if (session && !line.isCommand) session.steer(line.text);
    else this.inbox.lines.push(line);
    this.offered?.abort();
    this.next();
  }

  /** Runs a flow once the present one, and all the lines that wait, are done. It replaces an earlier such flow. */
  defer(flow: () => Promise<unknown>): void {
    this.deferred = flow;
    this.next();
  }

  /** News from the background must not come between an action and the question about it. */
  showNews(): void {
    if (!this.app.isAsking) for (const show of this.unshown.splice(0)) show();
  }

  private next(): void {
    if (this.busy || this.isLeaving) return;
    const [line, flow] = [this.inbox.takeNext(), this.deferred];
    if (line) this.start(() => this.behaviour.perform(line));
    else if (flow) {
      this.deferred = undefined;
      this.start(flow);
    }
  }

  private replay(session: Session): void {
    const { app, transcript } = this;
    const { state } = session;
    const events = [...session.events];
    const isCut = events.length > REPLAYED_EVENTS;
    app.say(
      isCut
        ? `This is the last part of conversation ${state.run}. \`belay show ${state.run}\` has all of it.`
        : `This is conversation ${state.run}.`,
    );
    for (const event of events.slice(-REPLAYED_EVENTS)) {
      if (event.type === 'result') transcript.showReceipt(event);
      else if (event.type === 'rewound') app.say(`The conversation went back to before task ${event.to}.`);
      else transcript.show(event);
      if (event.type === 'applied' || event.type === 'undone' || event.type === 'discarded')
        app.say(`The change was ${event.type}.`);
    }
    const task = state.tasks.at(-1);
    if (task && !task.receipt) transcript.showReceipt(receiptOf(state.run, task));
  }

  private async open(resume: string | undefined): Promise<Session> {
    const [{ createSession }] = await Promise.all([import('../../app/session.ts'), loadHighlighter()]);
    const approver = terminalApprover(
      this.app,
      () => this.interrupt(),
      () => this.environment.settings,
    );
    const options = { ...this.options, approver, conversation: true, lazyModel: true, image: [], resume };
    // Another stored run brings terms of its own.
    const isOtherRun = resume && resume !== this.options.resume;
    const session = await createSession(options, isOtherRun ? undefined : this.environment, undefined, this.inbox);
    let wasJudged = false;
    session.subscribe((event) => {
      if (wasJudged && event.type === 'result') this.unshown.push(() => this.behaviour.onLateVerdict(event));
      // The question and its answer are on the screen already.
      else if (event.type !== 'tool' || event.name !== 'ask') this.unshown.push(() => this.transcript.show(event));
      wasJudged = event.type === 'judged';
      this.showNews();
      this.activity.note(event);
      this.app.refresh();
    });
    return session;
  }
}
