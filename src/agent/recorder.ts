import type { LiveEvent, RunEvent } from '../core/events.ts';
import { Redactor } from '../core/redact.ts';
import type { Journal } from '../store/journal.ts';
import { foldEvents, nextState, type RunState } from './state.ts';

export type Listener = (event: RunEvent | LiveEvent) => void;

/** Fields that code reads back, or that a provider signs. Outside text is in none of them. */
const EXACT_FIELDS = new Set(
  'type run root id kind stage cause by topic outcome proof status base commit tree digest files touched carry'.split(
    ' ',
  ),
);

/** The one door to the journal, the state and the screen. Nothing passes it unredacted. */
export class Recorder {
  readonly redactor = new Redactor();
  state: RunState;
  private readonly listeners = new Set<Listener>();

  constructor(readonly journal: Journal) {
    this.state = foldEvents(journal.events);
  }

  record<Event extends RunEvent>(event: Event): Event {
    const safe = this.redacted(event);
    this.state = nextState(this.state, safe);
    try {
      this.journal.append(safe);
    } finally {
      // On a full disk the user still hears how the task ended.
      for (const listener of this.listeners) listener(safe);
    }
    return safe;
  }

  show(event: LiveEvent): void {
    const safe = this.redacted(event);
    for (const listener of this.listeners) listener(safe);
  }

  subscribe(listener: Listener): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  private redacted<Value>(value: Value): Value {
    if (typeof value === 'string') return this.redactor.redact(value) as Value;
    if (Array.isArray(value)) return value.map((item) => this.redacted(item)) as Value;
    if (typeof value !== 'object' || value === null) return value;
    const fields = Object.entries(value).map(([key, field]) => [
      key,
      EXACT_FIELDS.has(key) ? field : this.redacted(field),
    ]);
    return Object.fromEntries(fields);
  }
}
