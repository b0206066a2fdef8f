// A run's events as an editor shows them, live or when a stored run is loaded.
import { randomUUID } from 'node:crypto';
import path from 'node:path';
import type * as acp from '@agentclientprotocol/sdk';
import { undoWarnings } from '../../core/delivery.ts';
import type { EventOf, LiveEvent, Plan, Receipt, RunEvent } from '../../core/events.ts';
import { isRecord, parseJson } from '../../core/json.ts';
import { NEEDS_ANSWER } from '../../core/outcome.ts';
import { oneLine, printable } from '../../core/text.ts';
import { checkLines, type Line, linesOf } from '../../report/lines.ts';
import { escaped, markdownOf } from '../../report/markdown.ts';
import { changeOf, codeContent } from './content.ts';
import type { Editor } from './editor.ts';

const KINDS: Record<string, acp.ToolKind> = {
  read: 'read',
  recall: 'read',
  skill: 'read',
  search: 'search',
  edit: 'edit',
  write: 'edit',
  rollback: 'edit',
  shell: 'execute',
  job: 'execute',
  commit: 'execute',
  fetch: 'fetch',
  remember: 'think',
  delegate: 'think',
};
/** These show as the plan, the gate or the model's question, unless they go wrong. */
const UNSHOWN = ['plan', 'finish', 'ask'];
/** Each update replaces the output so far, so it is bounded in size and in rate. */
const OUTPUT = { characters: 4000, everyMs: 250 };

const textOf = (lines: Line[]) => lines.map(({ text }) => text).join('\n');

function entriesOf({ done, steps }: Plan): acp.PlanEntry[] {
  const entry = (content: string, status: acp.PlanEntryStatus) => ({ content, status, priority: 'medium' as const });
  const open = steps.filter((step) => !done.includes(step));
  return [
    ...done.map((step) => entry(step, 'completed')),
    ...open.map((step, index) => entry(step, index ? 'pending' : 'in_progress')),
  ];
}

export class Updates {
  /** The arguments of the latest reply's calls. */
  private inputs = new Map<string, unknown>();
  /** What has streamed in of the reply that is on its way. */
  private streamed = '';
  private lastWords = '';
  /** The message before has not ended with a blank line. */
  private isMidMessage = false;
  private gate?: string;
  private output = '';
  private outputTimer?: NodeJS.Timeout;

  constructor(private readonly editor: Editor) {}

  /** Belay's own words, in Markdown, as a paragraph of their own. */
  say(markdown: string): void {
    this.write(`${this.isMidMessage ? '\n\n' : ''}${markdown.trimEnd()}\n\n`);
    this.isMidMessage = false;
  }

  /** Outside text, which must make no markup. */
  note(text: string): void {
    this.say(escaped(text).replaceAll('\n', '  \n'));
  }

  /** The user's own words are sent only here: live, the editor has them already. */
  replay(event: RunEvent): void {
    if (event.type !== 'task' && event.type !== 'message') return void this.show(event);
    this.editor.send({ sessionUpdate: 'user_message_chunk', content: { type: 'text', text: event.text } });
    this.isMidMessage = false;
  }

  show(event: RunEvent | LiveEvent): unknown {
    switch (event.type) {
      case 'text':
        return this.stream(event.text);
      case 'thinking':
        return this.editor.send({ sessionUpdate: 'agent_thought_chunk', content: { type: 'text', text: event.text } });
      case 'reply':
        return this.onReply(event);
      case 'call':
        return UNSHOWN.includes(event.name) || this.begin(event);
      case 'output':
        return this.onOutput(event.text);
      case 'tool':
        return this.onResult(event);
      case 'edited':
        return this.showChange('Changed by the command', event.diff);
      case 'plan':
        return this.editor.send({ sessionUpdate: 'plan', entries: entriesOf(event.plan) });
      case 'finish':
        this.closeGate(false);
        this.gate = this.entry({ title: 'Proving the change', kind: 'execute', status: 'in_progress' });
        return;
      case 'checking':
        return event.command && this.gate && this.update(this.gate, { content: [codeContent(event.command)] });
      case 'checks':
        return this.onChecks(event);
      case 'turnback':
        return this.closeGate(false, textOf(linesOf(event)));
      case 'end':
        return this.closeGate(event.outcome === 'verified', event.reason);
      case 'result':
        return this.onReceipt(event);
      case 'applied':
        return this.note(`Applied. /undo takes it out again.\n${textOf(linesOf(event))}`.trim());
      case 'undone':
        return this.note(['Took the change out of your files.', ...undoWarnings(event.install)].join('\n'));
      case 'discarded':
        return this.note('Discarded the change.');
      case 'notice':
      case 'violation':
      case 'rollback':
      case 'member':
      case 'review':
        return linesOf(event).length && this.note(textOf(linesOf(event)));
      default:
        return;
    }
  }

  showChange(title: string, patch: string): void {
    this.entry({ title, kind: 'edit', ...changeOf(patch, this.editor.root) });
  }

  /** A stored run may have been killed in the middle of a call or of its gate. */
  endOpenCalls(): void {
    for (const id of this.editor.calls.keys()) this.update(id, { status: 'failed' });
    this.editor.calls.clear();
    this.closeGate(false);
  }

  private write(text: string): void {
    this.editor.send({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text } });
    this.isMidMessage = true;
  }

  private stream(text: string): void {
    if (!text) return;
    this.write(!this.streamed && this.isMidMessage ? `\n\n${text}` : text);
    this.streamed += text;
  }

  private onReply({ text, calls }: EventOf<'reply'>): void {
    if (!this.streamed) this.stream(text);
    [this.streamed, this.lastWords] = ['', text];
    this.inputs = new Map(calls.map((call) => [call.id, parseJson(call.arguments)]));
  }

  private update(toolCallId: string, fields: Omit<acp.ToolCallUpdate, 'toolCallId'>): void {
    this.editor.send({ sessionUpdate: 'tool_call_update', toolCallId, ...fields });
  }

  /** Something that Belay itself does. */
  private entry(fields: Omit<acp.ToolCall, 'toolCallId'>): string {
    const toolCallId = `belay-${randomUUID()}`;
    this.editor.send({ sessionUpdate: 'tool_call', toolCallId, status: 'completed', ...fields });
    return toolCallId;
  }

  private begin({ id, name, title }: Omit<EventOf<'call'>, 'type'>): void {
    const rawInput = this.inputs.get(id);
    const kind = KINDS[name] ?? 'other';
    const { path: file, offset } = isRecord(rawInput) && kind !== 'other' ? rawInput : ({} as Record<string, unknown>);
    const line = Number.isInteger(offset) && Number(offset) > 0 ? Number(offset) : undefined;
    const call: acp.ToolCall = {
      toolCallId: id,
      title: oneLine(printable(name === 'shell' && title ? title : `${name} ${title}`)),
      kind,
      status: 'in_progress',
      locations: typeof file === 'string' ? [{ path: path.resolve(this.editor.root, file), line }] : [],
      rawInput,
    };
    this.editor.calls.set(id, call);
    this.editor.send({ sessionUpdate: 'tool_call', ...call });
  }

  private onOutput(text: string): void {
    const running = [...this.editor.calls.values()].findLast(({ kind }) => kind === 'execute');
    if (!running) return;
    this.output = (this.output + text).slice(-OUTPUT.characters);
    this.outputTimer ??= setTimeout(() => {
      this.outputTimer = undefined;
      this.update(running.toolCallId, { content: [codeContent(this.output)] });
    }, OUTPUT.everyMs);
  }

  private onResult(event: EventOf<'tool'>): void {
    const { id, name, ok, output, diff } = event;
    if (UNSHOWN.includes(name) && (ok || name === 'ask')) return;
    if (!this.editor.calls.has(id)) this.begin(event);
    this.editor.calls.delete(id);
    clearTimeout(this.outputTimer);
    [this.output, this.outputTimer] = ['', undefined];
    this.update(id, {
      status: ok ? 'completed' : 'failed',
      ...(diff ? changeOf(diff, this.editor.root) : { content: [codeContent(output)] }),
    });
  }

  private onChecks({ stage, checks }: EventOf<'checks'>): void {
    const isGreen = checks.every(({ passed }) => passed);
    if (!checks.length || (stage === 'gate' && isGreen)) return;
    const when = { baseline: 'before this task', step: 'after that step', gate: 'on the final tree' }[stage];
    this.entry({
      title: `The checks ${isGreen ? 'pass' : 'fail'} ${when}`,
      kind: 'execute',
      status: isGreen || stage === 'baseline' ? 'completed' : 'failed',
      content: [codeContent(textOf(checks.flatMap((report) => checkLines(report))))],
    });
  }

  private closeGate(isPassed: boolean, text = ''): void {
    if (this.gate)
      this.update(this.gate, { status: isPassed ? 'completed' : 'failed', content: text ? [codeContent(text)] : [] });
    this.gate = undefined;
  }

  private onReceipt(receipt: Receipt): void {
    const { outcome, reason, summary, files } = receipt;
    const isSaid = summary.trim() === this.lastWords.trim();
    [this.streamed, this.lastWords] = ['', ''];
    if (outcome === 'answered') {
      if (!isSaid) this.say(summary);
    } else if (reason.startsWith(NEEDS_ANSWER)) this.note(reason.slice(NEEDS_ANSWER.length).trim());
    else if (outcome === 'interrupted')
      this.note(files.length ? 'Interrupted. The work so far is kept, and not applied.' : 'Interrupted.');
    // Not every editor renders HTML.
    else this.say(markdownOf({ ...receipt, summary: isSaid ? '' : summary }).replace(/^<sub>(.*)<\/sub>$/m, '$1'));
  }
}
