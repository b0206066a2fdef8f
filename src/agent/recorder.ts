import type { LiveEvent, RunEvent } from '../core/events.ts';
import type { Redactor } from '../secrets/redactor.ts';
import type { Journal } from '../store/journal.ts';
import { MessageHistory } from './context/messages.ts';
import { emptyState, nextState, type TaskState } from './state/state.ts';

export type Listener = (event: RunEvent | LiveEvent) => void;

/** Fields that code reads back, or that a provider signs. Outside text is in none of them. */
const EXACT_FIELDS = new Set(
  'type run root id callId member role journal kind stage cause by topic outcome proof status base commit tree digest files deleted moved touched carry'.split(
    ' ',
  ),
);

/** An event, or a part of one, without its secrets. */
export function redacted<Value>(value: Value, redactor: Redactor): Value {
  if (typeof value === 'string') return redactor.redact(value) as Value;
  if (Array.isArray(value)) return value.map((item) => redacted(item, redactor)) as Value;
  if (typeof value !== 'object' || value === null) return value;
  const fields = Object.entries(value).map(([key, field]) => [
    key,
    EXACT_FIELDS.has(key) ? field : redacted(field, redactor),
  ]);
  return Object.fromEntries(fields);
}

/** These begin something, which must not happen off the record. Others can wait until the disk has room. */
const BEGINNINGS: RunEvent['type'][] = ['task', 'resume', 'reply', 'call'];

/** The one door to the journal, the state, the model's history and the screen. Nothing passes it unredacted. */
export class Recorder {
  readonly history = new MessageHistory();
  state = emptyState;
  private readonly listeners = new Set<Listener>();

  constructor(
    readonly journal: Journal,
    readonly redactor: Redactor,
  ) {
    for (const event of journal.events()) this.take(event);
  }

  get task(): TaskState {
    const task = this.state.tasks.at(-1);
    if (!task) throw new Error('The journal holds no task.');
    return task;
  }

  record<Event extends RunEvent>(event: Event): Event {
    const safe = redacted(event, this.redactor);
    this.take(safe);
    try {
      this.journal.append(safe);
    } catch (error) {
      if (BEGINNINGS.includes(event.type)) throw error;
    } finally {
      for (const listener of this.listeners) listener(safe);
    }
    return safe;
  }

  show(event: LiveEvent): void {
    const safe = redacted(event, this.redactor);
    for (const listener of this.listeners) listener(safe);
  }

  subscribe(listener: Listener): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  private take(event: RunEvent): void {
    this.state = nextState(this.state, event);
    this.history.add(event, this.state);
  }
}
