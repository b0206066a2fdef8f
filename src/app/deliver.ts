// How a task's change reaches the user: in their files, as a commit, or on a branch.
import * as z from 'zod';
import type { Environment } from '../agent/environment.ts';
import { startAfresh } from '../agent/follow.ts';
import type { LoopHooks } from '../agent/hooks.ts';
import type { Parts } from '../agent/parts.ts';
import type { Run } from '../agent/run.ts';
import { receiptOf } from '../agent/state/receipt.ts';
import { committableTask, hasResult, lastCheckpoint, type TaskState } from '../agent/state/state.ts';
import { describeRewrite, type UndoneInstall } from '../core/delivery.ts';
import { BelayError, UsageError } from '../core/errors.ts';
import type { EventOf } from '../core/events.ts';
import { prompt } from '../core/prompts.ts';
import { listSome, oneLine, shellQuote } from '../core/text.ts';
import { defineTool, Refusal } from '../tools/tool.ts';
import type { ApplyOptions, WriteOptions } from '../workspace/apply/apply.ts';
import type { Recovery } from '../workspace/apply/recovery.ts';
import type { Applied, Project, TaskChange } from '../workspace/types.ts';
import type { SessionOptions } from './options.ts';

export function changeOf(run: string, task: TaskState): TaskChange {
  const head = lastCheckpoint(task);
  if (!task.base || !head || !hasResult(task)) throw new UsageError(`Run ${run} changed nothing.`);
  return { run, task: task.number, base: task.base, commit: head.commit, staged: task.staged, effects: head.effects };
}

/** What `apply` does unless told otherwise. What the user has had applied once, they have agreed to. */
export function applyOptionsFor(task: TaskState, given: ApplyOptions = {}): ApplyOptions {
  const head = lastCheckpoint(task);
  const hasNothingElse = !head?.files.length && !head?.effects;
  return {
    ...given,
    ignored: given.ignored ?? hasNothingElse,
    rewritePushed: given.rewritePushed ?? task.fate === 'undone',
  };
}

/** Why a person must look at a verified change before it is applied, if so. */
export async function whyNotAtOnce({ project, settings }: Pick<Environment, 'project' | 'settings'>, task: TaskState) {
  const { effects, files = [] } = lastCheckpoint(task) ?? {};
  if (effects?.rewritesPushed) return describeRewrite(effects);
  if (!effects?.commits?.length || !files.length || settings.allow.includes('host')) return undefined;
  const { usersHooks } = await import('../workspace/apply/hook-checkout.ts');
  const hooks = await usersHooks(project, ['pre-commit', 'prepare-commit-msg', 'commit-msg', 'post-commit']);
  return hooks.length
    ? `Its commits start your ${listSome(hooks)} hook, which may run the new code outside the sandbox.`
    : undefined;
}

/** The first sentence of the model's summary as the subject, and the whole of it as the body if there is more. */
export function commitMessageOf(task: TaskState): string {
  const summary = (task.receipt?.summary || task.claim?.summary || task.text).trim();
  const subject = oneLine(summary.split(/\n|(?<=\.) /)[0] ?? '', 72).replace(/\.$/, '');
  return summary.replace(/\.$/, '') === subject ? subject : `${subject}\n\n${summary}`;
}

/** The run whose change is delivered: one that is open, or a stored one. */
export interface Delivering {
  project: Project;
  run: string;
  record(event: EventOf<'applied' | 'undone'>): void;
  /** What has just become of a write that was cut short. One that was completed is only recorded. */
  recovery?: Recovery;
}

export function deliveringFrom({ id, environment, recorder }: Run): Delivering {
  return { project: environment.project, run: id, record: (event) => void recorder.record(event) };
}

function isRecovered({ run, recovery }: Delivering, action: Recovery['action'], task: TaskState): boolean {
  const isSameWrite = recovery?.run === run && recovery.task === task.number && recovery.action === action;
  return isSameWrite && recovery.result === 'completed';
}

function appliedEvent(task: TaskState, { files: _, ...notes }: Applied): EventOf<'applied'> {
  return { type: 'applied', task: task.number, ...notes };
}

export async function applyTask(from: Delivering, task: TaskState, options?: ApplyOptions): Promise<void> {
  const { applyChange, describeApplied } = await import('../workspace/apply/apply.ts');
  const [{ project }, change] = [from, changeOf(from.run, task)];
  const applied = isRecovered(from, 'apply', task)
    ? await describeApplied(project, change)
    : await applyChange(project, change, applyOptionsFor(task, options));
  from.record(appliedEvent(task, applied));
}

export interface Undone {
  /** The files that were written or removed. */
  files: string[];
  install?: UndoneInstall;
}

export async function undoTask(from: Delivering, task: TaskState, options?: WriteOptions): Promise<Undone> {
  const { undoChange } = await import('../workspace/apply/apply.ts');
  const { undoInstall } = await import('./install.ts');
  const [{ project }, change] = [from, changeOf(from.run, task)];
  const { files } = isRecovered(from, 'undo', task) ? { files: [] } : await undoChange(project, change, options);
  let install: UndoneInstall | undefined;
  try {
    install = undoInstall(project, change, task.extras?.installs ?? []);
  } finally {
    // The change is out, even if a folder cannot be removed.
    from.record({ type: 'undone', task: task.number, install });
  }
  return { files, install };
}

/** Commits a task's change alone, applying it first if need be. Gives the commit's id. */
export async function commitTask(
  from: Delivering,
  task: TaskState,
  message: string,
  options?: ApplyOptions,
): Promise<string> {
  const { commitChange } = await import('../workspace/apply/commit.ts');
  const onApplied = (applied: Applied) => from.record(appliedEvent(task, applied));
  return commitChange(from.project, changeOf(from.run, task), message, {
    ...applyOptionsFor(task, options),
    onApplied,
  });
}

/** "Commit this": an earlier task's change, which has its receipt, goes into the user's repository. */
const commitTool = (parts: Parts<'run' | 'task' | 'profile' | 'workspace'>, { run, task } = parts) =>
  defineTool({
    name: 'commit',
    schema: z.object({ message: z.string().min(1) }),
    readOnly: false,
    title: ({ message }) => message,

    async run({ message }, { authorize }) {
      const earlier = committableTask(run.recorder.state);
      if (!earlier || task.state.worked) throw new Refusal(prompt('refused-commit'));
      const { files, outcome } = receiptOf(run.id, earlier);
      task.notify(`To commit: ${listSome(files)} (${outcome}).`);
      await authorize({
        kind: 'command',
        command: `belay apply --commit --message ${shellQuote(message)}`,
        needs: ['host'],
      });
      try {
        const id = (await commitTask(deliveringFrom(run), earlier, message, { signal: task.signal })).slice(0, 8);
        return { ok: true, output: prompt('committed', { id }), summary: id };
      } catch (error) {
        // A conflict or a hook's refusal is for the model to explain, and does not end the task.
        throw error instanceof BelayError ? new Refusal(error.message) : error;
      } finally {
        // The user now has the work that this task carried, so it is no longer this task's to offer.
        const isApplied = run.recorder.state.tasks[earlier.number - 1]?.fate === 'applied';
        if (isApplied) await startAfresh(parts);
      }
    },
  });

/** Delivers a task's change before its receipt is written, as the options ask, and lets the model commit earlier work. */
export function delivery(
  parts: Parts<'run' | 'task' | 'profile' | 'workspace'>,
  { apply, branch }: SessionOptions,
): LoopHooks {
  const { run, task, profile } = parts;
  const { project } = run.environment;
  const hasEarlierWork = run.recorder.state.tasks.slice(0, -1).some(({ worked }) => worked);
  const mayCommit = profile.tools.includes('commit') && run.options.approver && project.isGit && hasEarlierWork;
  const tools = mayCommit ? [commitTool(parts)] : [];
  return {
    tools: () => tools,
    async afterTask() {
      const { state } = task;
      if (profile.isReadOnly || !hasResult(state)) return undefined;
      const isBranched = branch !== undefined && Boolean(lastCheckpoint(state)?.files.length);
      if (isBranched) {
        const { branchChange } = await import('../workspace/apply/publish.ts');
        await branchChange(project, changeOf(run.id, state), branch, commitMessageOf(state));
      }
      if (apply && state.ending?.outcome === 'verified') {
        const why = await whyNotAtOnce(run.environment, state);
        if (why) task.notify(`Not applied by itself. ${why}`);
        else await applyTask(deliveringFrom(run), state);
      }
      return isBranched ? { branch } : undefined;
    },
  };
}
