// Workers change their share of the files, and explorers answer a question. The lead merges what breaks nothing.
import type { Parts, TaskParts } from '../agent/parts.ts';
import { pointOutTestEdits, runStepChecks } from '../agent/phases/check.ts';
import { profileOf } from '../agent/profile.ts';
import { lastCheckpoint, type TaskState } from '../agent/state/state.ts';
import { isOpen, type MemberState } from '../agent/state/team.ts';
import { keyOf } from '../checks/choose.ts';
import { failingIn, namesOf, reportOf } from '../checks/compare.ts';
import { describeChecks } from '../checks/describe.ts';
import { isDueAtSteps } from '../checks/step-checks.ts';
import type { Check } from '../checks/types.ts';
import { prompt } from '../core/prompts.ts';
import { clip, listSome, oneLine } from '../core/text.ts';
import { mustFix } from '../proof/verdict.ts';
import { verify } from '../proof/verify.ts';
import { namesDependencies, ownedBy } from './assignments.ts';
import { bulleted, quoted, usersImages, usersRules } from './brief.ts';
import type { Role } from './member.ts';
import { membersOf, setStatus, whereKept } from './roster.ts';

/** In characters. What an explorer found is all of its work. */
const LONGEST_REPORT = { worker: 1500, explorer: 6000 };

/** What a worker and its merge are held to. Proof of the whole is for the lead's gate. */
const PART = { scope: 'part', needs: 'nothing-broke' } as const;

interface Delivery {
  isDone: boolean;
  result: string;
  /** For the lead alone. */
  details?: string;
}

/** The lead's checks, less the slow ones, which wait for its gate. */
async function quickChecks({ task, workspace }: Parts<'task' | 'workspace'>): Promise<Check[]> {
  const { baselineResults, at } = (await workspace).checks;
  const [atStart, checks] = await Promise.all([baselineResults, at(task.head)]);
  // One that the lead has added is not new to a worker, who starts from the lead's tree.
  return checks.flatMap(({ isNew, replaces, ...check }) => {
    const former = atStart.find((each) => keyOf(each.check) === keyOf(replaces ?? check));
    return (former || isNew) && isDueAtSteps(check, former?.run.seconds ?? 0) ? check : [];
  });
}

function briefOf(
  { run, task }: TaskParts,
  { goal, files, after, accept }: MemberState,
  role: 'worker' | 'explorer',
): string {
  const earlier = membersOf(run).filter(({ member }) => after.includes(member));
  const parts = [
    prompt(`team/${role}`, { goal, files: files.join(', ') }),
    accept.length ? prompt('team/accept', { commands: bulleted(accept) }) : '',
    ...earlier.map(({ member, report = '' }) => prompt('team/earlier', { member, report: quoted(report) })),
    prompt('team/rules', { rules: usersRules(task) }),
  ];
  return parts.filter(Boolean).join('\n\n');
}

export const worker: Role = {
  model: 'worker',

  async opening(lead, member, model) {
    return [
      { type: 'task', task: 1, kind: 'change', text: briefOf(lead, member, 'worker'), model },
      ...usersImages(lead.task),
    ];
  },

  profile(lead, member, task) {
    const change = profileOf(task);
    const isOwn = ownedBy(member);
    return {
      ...change,
      tools: change.tools.filter((name) => name !== 'remember'),
      policy: { ...PART, accept: member.accept },
      inheritedChecks: () => quickChecks(lead),
      protection: () => (path) => !isOwn(path),
    };
  },

  async receive(lead, member, work) {
    const delivery =
      work.ending?.outcome === 'verified' ? await merge(lead, work, member.accept) : failure('Not merged.', work);
    if (delivery.isDone && work.leftBehind.length) lead.task.record({ type: 'left-behind', items: work.leftBehind });
    await reportToLead(lead, member, work, delivery, LONGEST_REPORT.worker);
  },
};

export const explorer: Role = {
  model: 'worker',

  async opening(lead, member, model) {
    return [
      { type: 'task', task: 1, kind: 'ask', text: briefOf(lead, member, 'explorer'), model },
      ...usersImages(lead.task),
    ];
  },

  profile: (_lead, _member, task) => profileOf(task),

  receive(lead, member, work) {
    const delivery =
      work.ending?.outcome === 'answered' ? { isDone: true, result: 'Answered.' } : failure('No answer.', work);
    return reportToLead(lead, member, work, delivery, LONGEST_REPORT.explorer);
  },
};

function failure(headline: string, { ending, claim }: TaskState): Delivery {
  const why = ending?.outcome === 'blocked' && !claim ? 'It gave up.' : oneLine(ending?.reason ?? '', 600);
  return { isDone: false, result: `${headline} ${why}` };
}

/** Keeps what breaks nothing, whatever else is still red. */
async function merge(lead: TaskParts, work: TaskState, accept: string[]): Promise<Delivery> {
  const { task } = lead;
  const head = lastCheckpoint(work);
  if (!work.base || !head?.files.length) return { isDone: true, result: 'It changed nothing.' };
  const workspace = await lead.workspace;
  await workspace.checkpoint();
  const merged = await workspace.history.rebase(work.base, head.commit, task.head.commit);
  if (merged.conflicts.length)
    return { isDone: false, result: `Not merged: a conflict in ${listSome(merged.conflicts)}.` };

  const policy = { ...PART, checks: await quickChecks(lead), accept };
  const options = { checker: workspace.checks.baseline.checker, signal: task.signal };
  const { evidence } = await verify({ base: task.head, final: merged }, policy, options);
  const red = evidence.results.filter((result) => mustFix(result, policy));
  if (red.length) {
    // An acceptance command passed in the worker's own tree, so all that fails in it now is lost by the merge.
    const lost = namesOf(red.flatMap((result) => (result.check.accepted ? failingIn(result) : result.broken)));
    const result = `Not merged: together with the other work it breaks ${listSome(lost, 3) || 'the checks'}.`;
    return { isDone: false, result, details: describeChecks(red.map(reportOf)) };
  }
  const files = await workspace.moveTo(merged);
  const details = files.some(namesDependencies) ? prompt('team/dependencies') : '';
  return { isDone: true, result: `Merged: ${listSome(files, 10) || 'no change was left'}.`, details };
}

async function reportToLead(
  lead: TaskParts,
  member: MemberState,
  work: TaskState,
  delivery: Delivery,
  longest: number,
): Promise<void> {
  const { run, task } = lead;
  const { isDone, result, details = '' } = delivery;
  const report = clip(work.receipt?.summary.trim() ?? '', longest);
  task.tell('team/report', {
    member: member.member,
    result: [result, details, isDone ? '' : whereKept(work)].filter(Boolean).join('\n'),
    report: quoted(report || 'None.'),
  });
  setStatus(run, member, { status: isDone ? 'done' : 'failed', result, report });
  skipStranded(lead);
  if (membersOf(run).some(isOpen)) return;

  // After the last member, the lead hears once where its checks stand.
  const workspace = await lead.workspace;
  if (task.head.checkpoint > (task.state.checkedAt ?? 0)) await runStepChecks(task, workspace, task.head);
  await pointOutTestEdits(task, workspace, task.head.files);
}

/** A task cannot build on one that did not get done. */
export function skipStranded({ run, task }: Parts<'run' | 'task'>): void {
  for (;;) {
    const members = membersOf(run);
    const lost = members.flatMap((each) => (isOpen(each) || each.status === 'done' ? [] : each.member));
    const stranded = members.find((each) => isOpen(each) && each.after.some((name) => lost.includes(name)));
    if (!stranded) return;
    const result = `Not started: it waited for ${listSome(stranded.after.filter((name) => lost.includes(name)))}.`;
    task.tell('team/skipped', { member: stranded.member, result });
    setStatus(run, stranded, { status: 'cancelled', result });
  }
}
