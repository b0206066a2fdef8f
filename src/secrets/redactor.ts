import { type Span, shapeSpans, startOfOpenKey } from './shapes.ts';
import { isWorthHiding, looksGenerated } from './values.ts';

export { secretsByShape } from './shapes.ts';

/** Stands in for a secret. With no quote or backslash, it leaves JSON text valid. */
export const PLACEHOLDER = '[belay:redacted]';

export function hasPlaceholder(text: string): boolean {
  return text.includes(PLACEHOLDER);
}

/** Why a value that looks secret may be none. */
export interface Exceptions {
  /** The user says so. */
  isExempt(value: string): boolean;
  /** It can take a search of the repository, so it is asked only of values that turn up. */
  isCommitted(value: string): boolean;
}

const NO_EXCEPTIONS: Exceptions = { isExempt: () => false, isCommitted: () => false };

/** What Belay and ripgrep write where they cut a text. */
const CUT_AFTER = /^(?:\n?\[?…| \[\.\.\. )/;
const CUT_BEFORE = /…\]?\n?$/;
const SHORTEST_PIECE = 4;
/** `head -c` and `cut` leave no mark, so at a line's edge it takes a longer piece, and of a random value. */
const SHORTEST_UNMARKED_PIECE = 8;
const MOST_HELD_BACK = 2000;

function* indexesOf(text: string, part: string): Iterable<number> {
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + part.length)) yield at;
}

function* wholeSpans(text: string, value: string): Iterable<Span> {
  for (const start of indexesOf(text, value)) yield { start, end: start + value.length };
}

/** The start of a value before a cut, and its end after one. */
function* cutSpans(text: string, value: string): Iterable<Span> {
  const isCutAtEdge = (length: number, neighbour = '\n') =>
    length >= SHORTEST_UNMARKED_PIECE && /[\r\n]/.test(neighbour) && looksGenerated(value);
  for (const start of indexesOf(text, value.slice(0, SHORTEST_PIECE))) {
    let end = start;
    while (end < text.length && text[end] === value[end - start]) end++;
    if (CUT_AFTER.test(text.slice(end, end + 8)) || isCutAtEdge(end - start, text[end])) yield { start, end };
  }
  for (const at of indexesOf(text, value.slice(-SHORTEST_PIECE))) {
    const end = at + SHORTEST_PIECE;
    let start = end;
    while (start > 0 && text[start - 1] === value[value.length - 1 - (end - start)]) start--;
    const isMarked = CUT_BEFORE.test(text.slice(Math.max(0, start - 3), start));
    if (isMarked || isCutAtEdge(end - start, text[start - 1])) yield { start, end };
  }
}

function replaced(text: string, spans: Span[]): string {
  let redacted = '';
  let done = 0;
  for (const { start, end } of spans.sort((a, b) => a.start - b.start)) {
    if (start >= done) redacted += text.slice(done, start) + PLACEHOLDER;
    done = Math.max(done, end);
  }
  return redacted + text.slice(done);
}

/** Hides known values, tokens, passwords in connection strings and private keys. It never adds or removes a line. */
export class Redactor {
  /** Each spelling, with the value that it spells. */
  readonly #known = new Map<string, string>();
  readonly #certain = new Set<string>();
  readonly #exceptions: Exceptions;

  constructor(exceptions = NO_EXCEPTIONS) {
    this.#exceptions = exceptions;
  }

  /** Values that are secret whatever else is true of them, such as the model's key. */
  add(values: Iterable<string>): void {
    for (const value of this.addSuspects(values)) this.#certain.add(value);
  }

  /** Values that are secret unless an exception holds. It gives those that can be told from ordinary text, by line. */
  addSuspects(values: Iterable<string>): string[] {
    const lines = [...values].flatMap((value) => value.split('\n').map((line) => line.trim()));
    const kept = lines.filter((line) => isWorthHiding(line) && !line.startsWith('-----'));
    for (const line of kept) {
      const spellings = [line, JSON.stringify(line).slice(1, -1), encodeURIComponent(Buffer.from(line).toString())];
      for (const spelling of spellings) this.#known.set(spelling, line);
    }
    return kept;
  }

  /** What the text gives away by its shape is hidden from here on, also where it stands alone. */
  rememberShapes(text: string): void {
    this.add(this.#shapeSpans(text).map(({ start, end }) => text.slice(start, end)));
  }

  /** Whether the text holds a secret, other than one that `earlier` or committed code holds already. */
  containsSecret(text: string, earlier = ''): boolean {
    return this.#newSpans(text, earlier).length > 0;
  }

  /** Like `containsSecret`, but it asks for no exception, and so takes no search. */
  mayContainSecret(text: string): boolean {
    return [...this.#known.keys()].some((spelling) => text.includes(spelling)) || shapeSpans(text).length > 0;
  }

  /** Hides only what `containsSecret` finds: for a file, in which a needless placeholder would break something. */
  redactNew(text: string, earlier = ''): string {
    return replaced(text, this.#newSpans(text, earlier));
  }

  /** A token is hidden even if it is committed: it may still be valid. */
  redact(text: string): string {
    const known = this.#knownSpans((spelling) => [...wholeSpans(text, spelling), ...cutSpans(text, spelling)]);
    return replaced(text, [...known, ...this.#shapeSpans(text)]);
  }

  /** Redacts text that comes in chunks. What may be the start of a secret waits for the next chunk, or for `end`. */
  stream(emit: (text: string) => void): { write(chunk: string): void; end(): void } {
    let held = '';
    const emitUpTo = (end: number) => {
      if (end) emit(this.redact(held.slice(0, end)));
      held = held.slice(end);
    };
    return {
      write(chunk) {
        held += chunk;
        const line = held.slice(Math.max(held.lastIndexOf('\n'), held.lastIndexOf('\r')) + 1);
        // Dots and bars show progress, and hold no secret. A few dashes may begin a key.
        const ready = held.length - (/[A-Za-z\d]|(?<!-)-{1,5}$/.test(line) ? Math.min(line.length, MOST_HELD_BACK) : 0);
        emitUpTo(startOfOpenKey(held.slice(0, ready)) ?? ready);
      },
      end: () => emitUpTo(held.length),
    };
  }

  #isSecret(value: string): boolean {
    return this.#certain.has(value) || !(this.#exceptions.isExempt(value) || this.#exceptions.isCommitted(value));
  }

  #shapeSpans(text: string): Span[] {
    const { isExempt, isCommitted } = this.#exceptions;
    return shapeSpans(text).filter(({ start, end, isDoubtful }) => {
      const value = text.slice(start, end);
      return !isExempt(value) && !(isDoubtful && isCommitted(value));
    });
  }

  #knownSpans(find: (spelling: string) => Span[]): Span[] {
    return [...this.#known].flatMap(([spelling, value]) => {
      const spans = find(spelling);
      return spans.length && this.#isSecret(value) ? spans : [];
    });
  }

  #newSpans(text: string, earlier: string): Span[] {
    const known = this.#knownSpans((spelling) => (earlier.includes(spelling) ? [] : [...wholeSpans(text, spelling)]));
    const shapes = shapeSpans(text).filter(({ start, end, isDoubtful }) => {
      const value = text.slice(start, end);
      return !isDoubtful && !earlier.includes(value) && this.#isSecret(value);
    });
    return [...known, ...shapes];
  }
}
