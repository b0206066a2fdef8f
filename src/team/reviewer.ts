// The review of a task's work: when a challenger is called, and what becomes of its tests.
import type { Parts } from '../agent/parts.ts';
import { Stop } from '../agent/task.ts';
import { describeFailure } from '../checks/describe.ts';
import type { Challenge } from '../core/events.ts';
import { prompt } from '../core/prompts.ts';
import { listSome, plural } from '../core/text.ts';
import type { Verdict } from '../proof/types.ts';
import { bulleted, quoted, usersImages, usersRules } from './brief.ts';
import {
  briefOf,
  type ChallengedChange,
  challengerProfile,
  factsOf,
  isWorthReviewing,
  NO_VERDICT,
  verdictTool,
  withObjections,
} from './challenger.ts';
import type { Role } from './member.ts';
import { addMember, setStatus } from './roster.ts';

/** How often the author gets to mend or answer. */
const MOST_ROUNDS = 2;
const NOT_REVIEWED = 'The checks pass, and the review that was asked for has not run.';
const MOST_FAILURES_TOLD = 5;
/** In characters. */
const LONGEST_TESTS = 3000;

type Lead = Parts<'task' | 'workspace'>;

/** Calls for a challenger, if one is wanted and has not seen this work. */
export function withReview(
  { run, task }: Parts<'run' | 'task'>,
  verdict: Verdict,
  isAlwaysWanted: boolean,
): Verdict | undefined {
  const { wantsReview, isReviewed, objections = [] } = task.state.team;
  const isDue =
    (wantsReview || isAlwaysWanted) && !isReviewed && task.head.files.length > 0 && isWorthReviewing(verdict);
  if (isDue && task.isHurried)
    return verdict.outcome === 'verified'
      ? { ...verdict, outcome: 'unverified', proof: null, reason: NOT_REVIEWED }
      : verdict;
  return isDue ? void addMember(run, 'reviewer', factsOf(verdict)) : withObjections(verdict, objections);
}

async function subjectOf({ task, workspace }: Lead): Promise<ChallengedChange> {
  const { baseline, at } = (await workspace).checks;
  return { baseline, checks: await at(task.head), commit: task.head.commit };
}

/** Makes a challenge's files those of a commit: the challenger's own, or the one that it challenged. */
async function take({ task, workspace }: Lead, { files }: Challenge, from: string): Promise<void> {
  const opened = await workspace;
  await opened.moveTo(await opened.history.graft(task.head.commit, new Map(files.map((file) => [file, { from }]))));
}

async function sendBack(
  { task, workspace }: Lead,
  challenge: Challenge | undefined,
  objections: string[],
): Promise<void> {
  const { history } = await workspace;
  const patch =
    challenge && (await history.patch(challenge.parent, challenge.commit, { paths: challenge.files, context: 0 }));
  task.record({ type: 'turnback', cause: 'review' });
  if (objections.length) task.tell('turnback-review', { objections: quoted(bulleted(objections)) });
  if (!challenge) return;
  const failures = challenge.failures
    .slice(0, MOST_FAILURES_TOLD)
    .map(
      (failure) => `${describeFailure(failure, '')}${failure.passedBefore ? `\n${prompt('team/passed-before')}` : ''}`,
    );
  task.tell('turnback-challenge', {
    files: listSome(challenge.files),
    failures: quoted(failures.join('\n')),
    tests: quoted(String(patch), LONGEST_TESTS),
  });
}

/** A challenger's tests that pass now join the change. Those that the author leaves failing stay out, for the user to judge. */
export async function settleChallenges(lead: Lead): Promise<void> {
  const { task } = lead;
  for (const challenge of task.state.team.challenges) {
    const { baseline, checks, commit } = await subjectOf(lead);
    const { tryTests } = await import('../proof/evidence/challenges.ts');
    const { failing } = await tryTests(baseline, checks, commit, challenge);
    const changes = await (await lead.workspace).history.changes(challenge.parent, commit);
    const hasTried = changes.some(({ path }) => !challenge.files.includes(path));
    const isInTree = changes.some(({ path }) => challenge.files.includes(path));
    if (failing.length && hasTried && isInTree && task.state.turnbacks.review < MOST_ROUNDS) {
      const failures = failing.map(({ name, file, line, message = '' }) => ({
        name,
        file,
        line,
        message,
        passedBefore: false,
      }));
      return sendBack(lead, { ...challenge, failures }, []);
    }
    await take(lead, challenge, failing.length ? challenge.parent : challenge.commit);
  }
}

export const reviewer: Role = {
  model: 'reviewer',
  features: (lead) => [verdictTool(() => subjectOf(lead))],
  profile: (_lead, _member, task) => challengerProfile(task),

  async opening(lead, { goal: facts }, model) {
    const { claim, team } = lead.task.state;
    const claims = claim?.evidence.map(({ requirement, evidence }) => `${requirement}: ${evidence}`) ?? [];
    const words = { rules: usersRules(lead.task), facts, claim: [claim?.summary, ...claims].join('\n') };
    const text = [
      await briefOf(await subjectOf(lead), words),
      team.objections?.length ? prompt('team/earlier-objections', { objections: bulleted(team.objections) }) : '',
    ];
    return [
      { type: 'task', task: 1, kind: 'ask', review: true, text: text.filter(Boolean).join('\n\n'), model },
      ...usersImages(lead.task),
    ];
  },

  async receive(lead, member, work) {
    const { run, task } = lead;
    if (work.ending?.outcome === 'error') throw new Stop('error', `The review failed. ${work.ending.reason}`);
    const {
      objections,
      challenges: [challenge],
    } = work.team;
    const goesBack = Boolean(objections?.length || challenge) && task.state.turnbacks.review < MOST_ROUNDS;
    if (challenge && goesBack) await take(lead, challenge, challenge.commit);

    const found = [
      ...(challenge ? [plural(challenge.failures.length, 'failing test')] : []),
      ...(objections?.length === 0 ? [] : [plural(objections?.length ?? 1, 'objection')]),
    ];
    setStatus(run, member, { status: 'done', result: found.join(', ') || 'no objection' });
    task.record({ type: 'review', objections: objections ?? [NO_VERDICT], challenge });
    if (goesBack) await sendBack(lead, challenge, objections ?? []);
  },
};
