// The tools with which the model steers its task: it plans, goes back, asks the user, and ends.
import * as z from 'zod';
import type { Plan } from '../../core/events.ts';
import { NEEDS_ANSWER, NOTHING_CHANGED } from '../../core/outcome.ts';
import { prompt } from '../../core/prompts.ts';
import { listSome, oneLine } from '../../core/text.ts';
import { defineTool, Refusal } from '../../tools/tool.ts';
import type { Parts } from '../parts.ts';
import { lastAnchor, rollBack } from '../rollback.ts';
import { isOpen } from '../state/team.ts';
import type { Task } from '../task.ts';

const MOST_OPEN_STEPS = 3;
const list = z.array(z.string().trim().min(1));

export const planTool = ({ task, approvals }: Parts<'task' | 'approvals'>) =>
  defineTool({
    name: 'plan',
    schema: z.object({
      steps: list,
      done: list.optional(),
      goal: z.string().optional(),
      constraints: list.optional(),
      protect: list.optional(),
      accept: list.optional(),
    }),
    readOnly: false,
    title: ({ goal, steps }) => goal ?? steps[0] ?? '',

    async run(args) {
      await approvals.assertAcceptable(args.accept ?? []);
      const old = task.state.plan;
      const plan: Plan = {
        goal: args.goal ?? old?.goal,
        steps: args.steps.slice(0, MOST_OPEN_STEPS),
        done: [...new Set([...(old?.done ?? []), ...(args.done ?? [])])],
        constraints: args.constraints ?? old?.constraints ?? [],
        protect: [...new Set([...(old?.protect ?? []), ...(args.protect ?? [])])],
        accept: args.accept ?? old?.accept ?? [],
      };
      task.record({ type: 'plan', plan });
      const output = prompt(args.steps.length > MOST_OPEN_STEPS ? 'plan-cut' : 'plan-noted');
      return { ok: true, output, summary: plan.steps.join('; ') };
    },
  });

export const rollbackTool = ({ task, workspace }: Parts<'task' | 'workspace'>) =>
  defineTool({
    name: 'rollback',
    schema: z.object({ lesson: z.string().min(1), to: z.coerce.number().int().min(0).optional() }),
    readOnly: false,
    title: ({ to }) => (to === undefined ? 'to the last anchor' : `to checkpoint ${to}`),

    async run({ lesson, to = lastAnchor(task).checkpoint }) {
      const { abandoned, files } = await rollBack(task, await workspace, { to, by: 'model', note: lesson });
      const summary = listSome(files, 20);
      const output = prompt(files.length ? 'rolled-back' : 'lesson-pinned', { to, abandoned, files: summary });
      return { ok: true, output, summary };
    },
  });

export const askTool = ({ run, task }: Parts<'run' | 'task'>) =>
  defineTool({
    name: 'ask',
    schema: z.object({ question: z.string().min(1), options: z.array(z.string()).optional() }),
    readOnly: false,
    title: ({ question }) => question,

    async run({ question, options = [] }) {
      const answer = await run.options.approver?.answer?.(question, options, task.signal);
      if (answer !== undefined) return { ok: true, output: answer, summary: answer };
      const choices = options.length ? ` (${options.join(' / ')})` : '';
      task.record({ type: 'end', outcome: 'blocked', reason: `${NEEDS_ANSWER} ${question}${choices}` });
      return { ok: false, output: prompt('nobody-to-ask'), summary: 'nobody to ask' };
    },
  });

const claim = z.object({ requirement: z.string(), evidence: z.string() });

/** Evidence also comes as a map, or as "requirement: evidence" lines. Its form is not worth a step. */
function asClaims(evidence: unknown): unknown {
  if (typeof evidence === 'string') return asClaims([evidence]);
  if (!Array.isArray(evidence))
    return Object.entries(evidence ?? {}).map(([requirement, shown]) => ({ requirement, evidence: shown }));
  return evidence.map((entry) => {
    if (typeof entry !== 'string') return entry;
    const [requirement, ...rest] = entry.split(': ');
    return { requirement, evidence: rest.join(': ') || entry };
  });
}

/** A claim in the same reply as a change that failed, or as work handed out, was made before the model could know. */
function assertInformed(task: Task): void {
  if (task.state.team.members.some(isOpen)) throw new Refusal(prompt('team/finish-early'));
  const failed = task.recorder.history.latest.results.filter(
    ({ ok, name, output }) => !ok && ['edit', 'write', 'delegate'].includes(name) && !task.told.has(output),
  );
  for (const { output } of failed) task.told.add(output);
  if (failed.length) throw new Refusal(prompt('finish-early'));
}

export const finishTool = ({ task, profile }: Parts<'task' | 'profile'>) =>
  defineTool({
    name: 'finish',
    schema: z.object({
      status: z.enum(['done', 'blocked']),
      summary: z.string(),
      evidence: z.preprocess(asClaims, z.array(claim)).optional(),
    }),
    readOnly: false,
    title: ({ status }) => status,

    async run({ status, summary, evidence = [] }) {
      const { refused } = task.state;
      if (status === 'blocked') {
        const grants = refused.length ? ` It was refused: ${refused.join(', ')}.` : '';
        task.record({
          type: 'end',
          outcome: 'blocked',
          reason: `The model gave up: ${oneLine(summary, 400)}${grants}`,
          summary,
        });
      } else if (profile.isReadOnly) {
        task.record({ type: 'end', outcome: 'answered', reason: NOTHING_CHANGED, summary });
      } else {
        assertInformed(task);
        task.record({ type: 'finish', summary, evidence, implied: false });
      }
      return { ok: true, output: prompt('finish-noted'), summary: '' };
    },
  });
