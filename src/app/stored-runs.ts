import { existsSync } from 'node:fs';
import { receiptOf } from '../agent/state/receipt.ts';
import { hasResult, nextState, type RunState, stateOf, type TaskState } from '../agent/state/state.ts';
import { BelayError, UsageError } from '../core/errors.ts';
import type { EventOf, Receipt, RunEvent } from '../core/events.ts';
import { grantFor } from '../proof/verdict.ts';
import { isDiskFull } from '../store/files.ts';
import { Journal, journalFile, readJournal } from '../store/journal.ts';
import { findRun, isLive, listRuns } from '../store/runs.ts';
import { loadSettings } from '../store/settings/load.ts';
import { isApplied } from '../workspace/apply/transaction.ts';
import type { Project } from '../workspace/types.ts';

/** A journal misses an apply or undo that was killed, or that happened while another process held it. */
function withTrueFate(project: Project, run: string, task: TaskState): TaskState {
  if (isApplied(project, { run, task: task.number })) return { ...task, fate: 'applied' };
  return task.fate === 'applied' ? { ...task, fate: 'undone' } : task;
}

export function loadRun(
  project: Project,
  id: string,
  events: Iterable<RunEvent> = readJournal(project.root, id),
): RunState {
  const state = stateOf(events);
  return { ...state, tasks: state.tasks.map((task) => withTrueFate(project, id, task)), run: id };
}

/** The project's runs, one at a time, the latest first. One that cannot be read is named, and keeps no other from use. */
export function* storedRuns(project: Project, warn: (text: string) => void): Generator<RunState> {
  for (const id of listRuns(project.root)) {
    try {
      yield loadRun(project, id);
    } catch (error) {
      if (!(error instanceof BelayError)) throw error;
      warn(`Left out run ${id}. ${error.message}`);
    }
  }
}

/** The last that a run's journal says of a member, and the task that it worked for. */
export type Member = EventOf<'member'> & { task: number };

function membersIn(events: Iterable<RunEvent>): Member[] {
  const members = new Map<string, Member>();
  let task = 0;
  for (const event of events) {
    if (event.type === 'task') task = event.task;
    if (event.type === 'member') members.set(event.journal, { ...event, task });
  }
  return [...members.values()];
}

/** The workers, attempts and reviewers that began, and so have a journal. */
export function storedMembers({ root }: Project, events: Iterable<RunEvent>): Member[] {
  return membersIn(events).filter(({ journal }) => existsSync(journalFile(root, journal)));
}

/** Adds an event to a run's journal, unless a live process holds it or the disk is full. The fate does not rest on it. */
export function noteInJournal({ root }: Project, run: string, event: RunEvent): void {
  if (isLive(root, run)) return;
  let journal: Journal | undefined;
  try {
    journal = Journal.open(root, run);
    journal.append(event);
  } catch (error) {
    if (!(error instanceof BelayError) && !isDiskFull(error)) throw error;
  } finally {
    journal?.close();
  }
}

/** The run that `prefix` names or, with none, the latest that fits. `lack` says what is missing if none does. */
export function chooseRun(
  project: Project,
  prefix: string | undefined,
  fits: (run: RunState) => boolean,
  lack: string,
): RunState {
  if (prefix) return loadRun(project, findRun(project.root, prefix));
  for (const id of listRuns(project.root)) {
    const run = loadRun(project, id);
    if (fits(run)) return run;
  }
  throw new UsageError(`${lack} \`belay runs\` lists this project's runs.`);
}

export function hasTask({ tasks }: RunState): boolean {
  return tasks.length > 0;
}

/** The task that a run is known by: its latest with a change, or else its latest. */
export function mainTask({ tasks }: RunState): TaskState | undefined {
  return tasks.findLast(({ worked }) => worked) ?? tasks.at(-1);
}

export function hasChange(run: RunState): boolean {
  const task = mainTask(run);
  return Boolean(task && hasResult(task));
}

export function changedTask(run: RunState): TaskState {
  const task = mainTask(run);
  if (!task || !hasChange(run)) throw new UsageError(`Run ${run.run} changed nothing.`);
  return task;
}

/** Accepts a run's changed expectations and standing doubts, and gives the receipt that it then has. */
export function approveRun(project: Project, prefix: string | undefined): Receipt {
  // With no id it is the change that `belay diff` shows, and never an older one in its place.
  const stored = chooseRun(project, prefix, hasChange, 'There is no result to approve.');
  const { run } = stored;
  const task = changedTask(stored);
  if (isLive(project.root, run)) throw new UsageError(`Run ${run} is still open. Answer there, or end it first.`);
  const receipt = receiptOf(run, task);
  if (receipt.outcome === 'verified') return receipt;
  if (!task.ending?.ifApproved || receipt.commit !== task.receipt?.commit) {
    const remedy = receipt.testChanges.length ? ` \`belay resume ${run} --allow test-changes\` judges it again.` : '';
    throw new UsageError(`Run ${run} is ${receipt.outcome}, and waits for no approval: ${receipt.reason}${remedy}`);
  }
  const { deny } = loadSettings(project.root, {});
  const grants = [...(receipt.testChanges.length ? ['test-changes'] : []), ...(receipt.doubts ?? []).map(grantFor)];
  const denied = grants.find((grant) => deny.includes(grant));
  if (denied) throw new UsageError(`The deny rule "${denied}" forbids that. Take it out of your settings first.`);

  const event = { type: 'approved', task: task.number } as const;
  const approved = receiptOf(run, changedTask(nextState(stored, event)));
  const journal = Journal.open(project.root, run);
  try {
    journal.append(event);
    journal.append(approved);
  } finally {
    journal.close();
  }
  return approved;
}
