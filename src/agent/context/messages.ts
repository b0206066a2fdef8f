import type { EventOf, RunEvent } from '../../core/events.ts';
import { estimateTokens } from '../../model/tokens.ts';
import type { Message } from '../../model/types.ts';
import type { RunState } from '../state/state.ts';
import { Folded } from './folded.ts';
import { addToStep, answersIn, copyOf, messagesOf, newStep, type Step, tokensOf } from './steps.ts';

/** Getting a shorter output again is no sign that the budget is too tight. */
const SHORTEST_REREAD = 200;
/** How many tasks back the conversation can be rewound. Each keeps its unfolded steps in memory. */
const MOST_MARKS = 30;

/** The history as a task found it. */
interface Mark {
  task: number;
  steps: Step[];
  folded: Folded;
  summary?: { message: Message; tokens: number };
  words: number;
  answers: number;
}

/**
 * The conversation as the model sees it. Like the state it follows from the journal's events alone, so a resumed run
 * sends what it would have sent. It lets go of folded steps, so it does not grow with the run.
 */
export class MessageHistory {
  latest = newStep(0);
  /** Those that are not folded. */
  steps: Step[] = [this.latest];
  /** Whether the model has gone back for folded text since the last fold. */
  hasReread = false;
  /** Tasks and messages, as typed. */
  readonly usersWords: string[] = [];
  /** The user's answers, each with its question. */
  readonly answers: string[] = [];
  /** Its size when the latest request was sent. */
  tokensAtRequest = 0;
  /** What the latest request began with. */
  prefix?: EventOf<'prefix'>;
  private folded = new Folded();
  private summary?: Mark['summary'];
  private marks: Mark[] = [];
  private replies = 0;

  /** `state` has the event in it. */
  add(event: RunEvent, state: RunState): void {
    if (event.type === 'reply') {
      this.tokensAtRequest = this.tokens;
      this.latest = newStep(++this.replies, event);
      this.steps.push(this.latest);
    } else if (event.type === 'fold') {
      const old = this.steps.filter(({ number }) => number <= event.through);
      const message: Message = { role: 'user', text: this.folded.add(old, event, state.tasks.at(-1)) };
      this.summary = { message, tokens: estimateTokens(message) };
      this.steps = this.steps.slice(old.length);
      this.hasReread = false;
    } else if (event.type === 'prefix') {
      this.prefix = event;
    } else if (event.type === 'rewound') {
      this.returnTo(event.to);
    } else {
      if (event.type === 'task') this.mark(event.task);
      addToStep(this.latest, event);
      if (event.type === 'rollback' && event.lesson) this.folded.lessons.push(event.lesson);
      if (event.type === 'task' || event.type === 'message') this.usersWords.push(event.text);
      if (event.type === 'tool' && event.ok) this.addResult(event);
    }
  }

  get tokens(): number {
    return (this.summary?.tokens ?? 0) + tokensOf(this.steps);
  }

  /** Whether the latest step only got back results that a fold had taken away. */
  get isRefetching(): boolean {
    const visible = this.steps.slice(0, -1).flatMap(({ results }) => results);
    const isBack = (result: EventOf<'tool'>) =>
      this.folded.held(result) && !visible.some(({ output }) => output === result.output);
    return this.latest.results.length > 0 && this.latest.results.every(isBack);
  }

  /** The rules and notes that stay. */
  get guidance(): string[] {
    const said = [...this.folded.pinned, ...this.steps.flatMap((step) => step.said)];
    return said.flatMap(({ text, kind }) => (kind === 'guidance' ? text : []));
  }

  hasPinned(wanted: string): boolean {
    return this.guidance.some((text) => text.includes(wanted));
  }

  messages(): Message[] {
    return [...(this.summary ? [this.summary.message] : []), ...this.steps.flatMap(messagesOf)];
  }

  /** The tasks that the conversation can be taken back to. */
  get markedTasks(): number[] {
    return this.marks.map(({ task }) => task);
  }

  private mark(task: number): void {
    const { summary, usersWords, answers } = this;
    const steps = [...this.steps.slice(0, -1), copyOf(this.latest)];
    const mark = {
      task,
      steps,
      summary,
      folded: this.folded.copy(),
      words: usersWords.length,
      answers: answers.length,
    };
    this.marks = [...this.marks, mark].slice(-MOST_MARKS);
  }

  private returnTo(task: number): void {
    const mark = this.marks.find((each) => each.task === task);
    if (!mark) return;
    this.marks = this.marks.slice(0, this.marks.indexOf(mark));
    [this.steps, this.folded, this.summary] = [mark.steps, mark.folded, mark.summary];
    this.latest = mark.steps.at(-1) ?? this.latest;
    this.usersWords.length = mark.words;
    this.answers.length = mark.answers;
    this.hasReread = false;
  }

  private addResult(result: EventOf<'tool'>): void {
    this.answers.push(...answersIn([result]));
    this.hasReread ||=
      result.name === 'recall' || (result.output.length >= SHORTEST_REREAD && this.folded.held(result));
  }
}
