import type { CheckReport, EventOf, LiveEvent, Receipt, RunEvent } from '../../core/events.ts';
import { clip, oneLine, plural, printable } from '../../core/text.ts';
import { type FileDiff, parseDiff } from '../../report/diff.ts';
import { isStored, type Line, linesOf } from '../../report/lines.ts';
import { describeLeftBehind, receiptLines } from '../../report/receipt.ts';
import { diffLines, diffTitle } from './text/diff.ts';
import { MarkdownStream } from './text/markdown-stream.ts';
import { hang, item, outputRows, reportLines, style, truncate } from './text/style.ts';

const EDIT_LINES = 12;
const SHELL_EDIT_FILES = 4;
const FAILED_OUTPUT_LINES = 3;
const USER_LINES = 20;

export function userLines(text: string, columns: number): string[] {
  const lines = printable(text).split('\n');
  const rest = lines.length > USER_LINES ? [style.dim(`  … ${plural(lines.length - USER_LINES, 'more line')}`)] : [];
  const shown = clip(lines.slice(0, USER_LINES).join('\n'), USER_LINES * columns);
  return ['', ...item('› ', shown, columns).map((line) => style.bold(line)), ...rest];
}

/** The first `most` lines of a file's change. `key` shows the rest. */
export function shortDiff(file: FileDiff, columns: number, most: number, key: string): string[] {
  const { lines, more } = diffLines(file, columns, most);
  return more ? [...lines, style.dim(`… ${plural(more, 'more line')} (${key})`)] : lines;
}

/** A call takes one row. A result that is too long to share it, such as a refusal, goes below. */
function callLines(event: EventOf<'tool'>, columns: number): string[] {
  const summary = oneLine(printable(event.summary));
  const room = columns - `• ${event.name} `.length;
  const roomBeside = room - `  (${summary})`.length;
  const isBeside = roomBeside >= Math.min(event.title.length, Math.floor(room / 2));
  const title = oneLine(event.title, Math.max(isBeside ? roomBeside : room, 10));
  const call = reportLines(linesOf({ ...event, title, summary: isBeside ? summary : '' }), columns);
  return isBeside || !call.length ? call : [...call, ...item('  ', style.dim(summary), columns)];
}

function toolLines(event: EventOf<'tool'>, columns: number): string[] {
  const line = callLines(event, columns);
  const changes = parseDiff(event.diff ?? '').flatMap((file) => shortDiff(file, columns - 2, EDIT_LINES, 'Ctrl-O'));
  const hasFailed = event.name === 'shell' && event.summary.startsWith('exit') && !event.ok;
  // The output's last line repeats the exit code.
  const output = hasFailed
    ? printable(event.output)
        .split('\n')
        .filter(Boolean)
        .slice(-FAILED_OUTPUT_LINES - 1, -1)
    : [];
  return [...line, ...hang('  ', [...changes, ...output.map((row) => style.dim(truncate(`│ ${row}`, columns - 2)))])];
}

/** What a step's commands changed. `known` is what its edits have shown. */
function shellEditLines(diff: string, known: FileDiff[], columns: number): string[] {
  const growth = (files: FileDiff[]) => files.reduce((sum, { added, removed }) => sum + added - removed, 0);
  const files = parseDiff(diff).filter((file) => {
    const shown = known.filter(({ path }) => path === file.path);
    const added = new Set(shown.flatMap(({ rows }) => rows.flatMap(({ sign, code }) => (sign === '+' ? code : []))));
    const isNews = file.rows.some(({ sign, code }) => sign === '+' && !added.has(code));
    return !shown.length || isNews || growth(shown) !== growth([file]);
  });
  const lines = files
    .slice(0, SHELL_EDIT_FILES)
    .flatMap((file) => [truncate(diffTitle(file), columns - 2), ...shortDiff(file, columns - 2, EDIT_LINES, 'Ctrl-O')]);
  const more = files.length > SHELL_EDIT_FILES ? [style.dim('… /diff shows the other files.')] : [];
  return hang('  ', [...lines, ...more]);
}

type Expandable = EventOf<'tool' | 'edited' | 'included'>;

export function isExpandable(event: RunEvent): event is Expandable {
  return event.type === 'tool' || event.type === 'edited' || event.type === 'included';
}

function asCall(event: Expandable): Pick<EventOf<'tool'>, 'name' | 'title' | 'output' | 'diff'> {
  if (event.type === 'edited') return { name: 'changed', title: 'in that step', output: '', diff: event.diff };
  return event.type === 'included' ? { name: 'shown', title: event.name, output: event.text } : event;
}

/** A tool call with all that the model was told of it. */
export function expandedLines(event: Expandable, columns: number): string[] {
  const { name, title, output, diff } = asCall(event);
  const changes = parseDiff(diff ?? '').flatMap((file) => [diffTitle(file), ...diffLines(file, columns - 2).lines]);
  const heading = outputRows(`${name} ${title}`, columns - 2).map((row) => style.bold(row));
  return [...hang('• ', heading), ...hang('  ', changes.length ? changes : outputRows(output, columns - 2))];
}

/** What fails, whoever is to blame for it. */
function failureKey({ status, broken, stillFailing, newFailing }: CheckReport): string {
  return JSON.stringify([status, [...broken, ...stillFailing, ...newFailing].sort()]);
}

interface Page {
  size: { columns: number };
  print(lines: string[]): void;
}

/** Turns events into lines of the scrollback. It keeps nothing of what it has printed. */
export class Transcript {
  private reply: MarkdownStream | undefined;
  private hasBegun = false;
  private lastReply = '';
  private checks = '';
  private start: EventOf<'start'> | undefined;
  /** How each check last stood. */
  private readonly standings = new Map<string, string>();
  /** Whether the last lines were calls and their results, which stand together. */
  private isInSteps = false;
  /** What the edits of the latest step have shown. */
  private edits: FileDiff[] = [];
  /** The offer to install makes a reminder needless. */
  private offersInstall = false;
  private readonly postponed: (() => void)[] = [];

  constructor(private readonly page: Page) {}

  private get columns(): number {
    return this.page.size.columns;
  }

  show(event: RunEvent | LiveEvent): void {
    if (event.type === 'text') this.hear(event.text);
    if (event.type === 'checks' || (event.type === 'checking' && event.command && !this.reply)) this.nameChecks();
    if (!isStored(event)) return;
    if (event.type === 'reply') {
      if (!this.reply) this.hear(event.text);
      this.lastReply = event.text.trim();
      this.edits = [];
    }
    if (event.type === 'checkpoint') this.offersInstall = false;
    // The question was printed in between.
    if (event.type === 'approval' && event.by === 'user') this.isInSteps = false;
    if (event.type === 'tool') this.edits.push(...parseDiff(event.diff ?? ''));
    // A notice may mean that the reply starts over.
    if (event.type === 'reply' || event.type === 'notice' || event.type === 'end') this.endReply();
    if (event.type === 'task' || event.type === 'message') this.printApart(userLines(event.text, this.columns));
    else if (event.type === 'tool') this.printStep(toolLines(event, this.columns - 2));
    else if (event.type === 'edited') this.printStep(shellEditLines(event.diff, this.edits, this.columns - 2));
    else this.printStep(reportLines(this.reportOf(event), this.columns - 2));
  }

  showReceipt(receipt: Receipt): void {
    const summary = receipt.summary.trim() === this.lastReply ? '' : receipt.summary;
    if (receipt.outcome === 'answered') {
      this.showSummary(summary);
      this.showReport(describeLeftBehind(receipt).map((text) => ({ tone: 'warn', text: `Left out: ${text}` })));
    } else if (receipt.outcome !== 'interrupted') this.showReport(receiptLines({ ...receipt, summary }));
    else {
      const next = receipt.files.length
        ? 'The work so far is kept. Say what to do next, or /prove it.'
        : 'Say what to do next.';
      this.showReport([{ tone: 'warn', text: `■ Interrupted. ${next}` }]);
    }
  }

  /** The model's closing words, as a reply. Its receipt then leaves them out. */
  showSummary(summary: string): void {
    if (summary.trim() !== this.lastReply) this.hear(summary);
    this.endReply();
    this.lastReply = summary.trim();
  }

  showReport(lines: Line[]): void {
    if (lines.length) this.printApart(['', ...reportLines(lines, this.columns)]);
  }

  /** Prints what has become final of the reply, and returns the rest. */
  openReply(): string[] {
    if (!this.reply) return [];
    const finished = this.reply.takeFinished(this.columns - 2);
    if (finished.length) this.printApart(this.asReply(finished));
    this.hasBegun ||= finished.length > 0;
    return this.asReply(this.reply.open(this.columns - 2));
  }

  /** Prints now, or if a reply is streaming in, once that has ended. */
  afterReply(print: () => void): void {
    if (this.reply) this.postponed.push(print);
    else print();
  }

  printApart(lines: string[]): void {
    this.page.print(lines);
    this.isInSteps = false;
  }

  /** The report's lines, less what the screen says elsewhere. */
  private reportOf(event: RunEvent): Line[] {
    // The user's own command is on the screen with its output.
    if (event.type === 'reply' || (event.type === 'included' && event.name.startsWith('!'))) return [];
    if (event.type === 'left-behind' && event.extras) this.offersInstall = event.extras.installs.length > 0;
    if (event.type === 'applied' && this.offersInstall) return linesOf({ ...event, manifests: [] });
    if (event.type === 'start') {
      if (event.checks.length) this.start = event;
      return [];
    }
    if (event.type !== 'checks') return linesOf(event);
    const isNews = (report: CheckReport) => this.standings.get(report.command) !== failureKey(report);
    const checks = event.stage === 'baseline' ? event.checks.filter(isNews) : event.checks;
    for (const report of event.checks) this.standings.set(report.command, failureKey(report));
    return event.stage !== 'step' && checks.every(({ passed }) => passed) ? [] : linesOf({ ...event, checks });
  }

  /** Not before one runs, since a question runs none. */
  private nameChecks(): void {
    if (!this.start || this.start.checks.join() === this.checks) return;
    this.checks = this.start.checks.join();
    this.printStep(reportLines(linesOf(this.start), this.columns - 2));
  }

  private hear(text: string): void {
    this.reply ??= new MarkdownStream();
    this.reply.push(text);
  }

  private endReply(): void {
    const rest = this.openReply();
    if (rest.length) this.printApart(rest);
    this.reply = undefined;
    this.hasBegun = false;
    for (const print of this.postponed.splice(0)) print();
  }

  private asReply(lines: string[]): string[] {
    if (this.hasBegun || !lines.length) return lines.map((line) => line && `  ${line}`);
    return ['', ...hang('● ', lines)];
  }

  private printStep(lines: string[]): void {
    if (!lines.length) return;
    this.page.print([...(this.isInSteps ? [] : ['']), ...hang('  ', lines)]);
    this.isInSteps = true;
  }
}
