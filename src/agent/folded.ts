import { prompt } from '../core/assets.ts';
import type { Plan, RunEvent } from '../core/events.ts';
import { listSome, oneLine } from '../core/text.ts';
import type { Message } from '../model/types.ts';
import { describeChecks } from '../verify/describe.ts';
import { estimateTokens, fromBelay, type Step, stepsOf } from './history.ts';
import { foldEvents, headOf } from './state.ts';

/** The parts of the budget that stubs and pinned reads may take. */
const STUB_SHARE = 0.04;
const READ_SHARE = 0.25;

const messages = new WeakMap<RunEvent, Message>();

/** What stands in for the folded steps. It rests only on events up to the fold, so it is the same in every request. */
export function foldedMessage(all: readonly RunEvent[]): Message {
  const index = all.findLastIndex(({ type }) => type === 'fold');
  const fold = all[index];
  if (fold?.type !== 'fold') throw new Error('Nothing is folded.');
  const message = messages.get(fold) ?? {
    role: 'user',
    text: summarise(all.slice(0, index), fold.through, fold.budget),
  };
  messages.set(fold, message);
  return message;
}

function summarise(events: RunEvent[], through: number, budget: number): string {
  const steps = stepsOf(events).slice(0, through + 1);
  const task = foldEvents(events).tasks.at(-1);
  const lessons = events.flatMap((event) => (event.type === 'rollback' && event.lesson ? `- ${event.lesson}` : []));
  const changed = (task && headOf(task)?.files) ?? [];
  const failing = task?.checks.filter(({ passed }) => !passed) ?? [];

  const sections = {
    Steps: newest(steps.flatMap(stubsOf), budget * STUB_SHARE).join('\n'),
    Plan: task?.plan && describePlan(task.plan),
    Lessons: lessons.join('\n'),
    'Files changed so far': listSome(changed, 50),
    'Latest failure': describeChecks(failing),
    'Latest reads of changed files (your later edits are not in them)': newest(
      latestReads(steps, changed),
      budget * READ_SHARE,
    ).join('\n\n'),
  };
  const notes = Object.entries(sections).flatMap(([heading, text]) => (text ? `## ${heading}\n${text}` : []));
  const usersWords = steps.flatMap(({ said }) => said.flatMap(({ text, byUser }) => (byUser ? text : [])));
  return [...usersWords, fromBelay(prompt('folded', { through })), ...notes].join('\n\n');
}

function stubsOf({ reply, results }: Step, number: number): string[] {
  if (reply && !results.length) return [`${number}. you said: ${oneLine(reply.text, 300)}`];
  return results.map(({ name, title, summary }) => `${number}. ${name} ${oneLine(title, 80)}: ${oneLine(summary, 60)}`);
}

function latestReads(steps: Step[], changed: string[]): string[] {
  const reads = steps.flatMap(({ results }) => results.filter(({ name, ok }) => name === 'read' && ok));
  return changed.flatMap((file) => {
    const read = reads.findLast(({ title }) => title === file || title.startsWith(`${file}:`));
    return read ? `${read.title}\n${read.output}` : [];
  });
}

/** As many from the end as fit. */
function newest(items: string[], tokens: number): string[] {
  let room = tokens;
  const cut = items.findLastIndex((item) => {
    room -= estimateTokens(item);
    return room < 0;
  });
  return items.slice(cut + 1);
}

function describePlan({ goal, ...lists }: Plan): string {
  const lines = Object.entries(lists).flatMap(([name, items]) => (items.length ? `${name}: ${items.join('; ')}` : []));
  return [...(goal ? [`goal: ${goal}`] : []), ...lines].join('\n');
}
