// The challenger: a fresh context that sees the task and the diff, and puts its objections as tests that fail.
import * as z from 'zod';
import type { Feature } from '../agent/parts.ts';
import { type Profile, profileOf } from '../agent/profile.ts';
import type { TaskState } from '../agent/state/state.ts';
import { Stop } from '../agent/task.ts';
import type { Baseline } from '../checks/baseline.ts';
import { isStatic, labelOf } from '../checks/choose.ts';
import { idsOf, reportOf } from '../checks/compare.ts';
import { headlineOf } from '../checks/describe.ts';
import { isTestFile } from '../checks/test-files.ts';
import type { Check } from '../checks/types.ts';
import type { Challenge } from '../core/events.ts';
import { prompt } from '../core/prompts.ts';
import { clip, listSome, plural, shellQuote } from '../core/text.ts';
import type { Verdict } from '../proof/types.ts';
import { describeDoubt } from '../proof/verdict.ts';
import { defineTool, Refusal } from '../tools/tool.ts';
import { bulleted, quoted } from './brief.ts';

const MOST_OBJECTIONS = 10;
const MOST_PATHS = 30;
/** In characters. The challenger can read the rest of the diff in its tree. */
const LONGEST = { diff: 60_000, claim: 4000, receipt: 4000, objection: 800 };

/** Silence is no approval. */
export const NO_VERDICT = 'The challenger gave no verdict. Try another model with --reviewer-model.';

/** What is challenged: a commit, against its base, under the project's checks. */
export interface ChallengedChange {
  baseline: Baseline;
  checks: Check[];
  commit: string;
}

/** Red work gets no review: none could make it green. */
export function isWorthReviewing({ outcome }: Verdict): boolean {
  return outcome === 'verified' || outcome === 'unverified';
}

/** A review can lower a verdict, and never raise one. */
export function withObjections(verdict: Verdict, objections: string[]): Verdict {
  if (!objections.length || verdict.outcome !== 'verified') return verdict;
  const reason = `The checks pass, but the review left ${plural(objections.length, 'objection')} open.`;
  return { ...verdict, outcome: 'unverified', reason, proof: null };
}

export function factsOf({ outcome, reason, evidence }: Verdict): string {
  const { results, testChanges, unreached, gaps, doubts } = evidence;
  const facts = [
    `${outcome}: ${reason}`,
    ...results.map(reportOf).map(headlineOf),
    ...(unreached.length ? [prompt('team/unreached', { files: listSome(unreached, 20) })] : []),
    ...gaps,
    ...doubts.map(describeDoubt),
    ...testChanges.map((test) => prompt('team/test-changed', { test })),
  ];
  return clip(bulleted(facts), LONGEST.receipt);
}

export async function briefOf(
  { baseline, checks, commit }: ChallengedChange,
  words: { rules: string; facts: string; claim: string },
): Promise<string> {
  const { history } = baseline.checker.workspace;
  const base = baseline.base.commit.slice(0, 12);
  const files = (await history.changes(baseline.base.commit, commit)).map(({ path }) => path);
  const patch = (await history.patch(baseline.base.commit, commit)).toString();
  const rest = prompt('team/diff-cut', { files: listSome(files, 100), base });
  const sources = files.filter((file) => !isTestFile(file));
  return prompt('team/challenger', {
    rules: words.rules,
    receipt: words.facts,
    claim: words.claim ? quoted(words.claim, LONGEST.claim) : prompt('team/no-claim'),
    checks:
      listSome(
        checks.flatMap((check) => (isStatic(check) ? [] : `\`${labelOf(check)}\``)),
        10,
      ) || 'none',
    base,
    sources: sources.length && sources.length <= MOST_PATHS ? sources.map(shellQuote).join(' ') : '.',
    diff: patch.length > LONGEST.diff ? `${clip(patch, LONGEST.diff)}\n${rest}` : patch.trimEnd(),
  });
}

export function challengerProfile(task: TaskState): Profile {
  return {
    ...profileOf(task),
    system: 'team/system-challenger',
    audience: undefined,
    tools: ['read', 'search', 'shell', 'edit', 'write', 'recall'],
    isReadOnly: false,
    endsInProse: false,
    mayAnswer: false,
    reminder: 'team/reviewer-silent',
    withheld: ['host'],
  };
}

/** Runs the challenger's tests. Files whose tests all pass are no objection, and are left out. */
async function challengeOf({ baseline, checks, commit: parent }: ChallengedChange, commit: string, files: string[]) {
  const { tryTests } = await import('../proof/evidence/challenges.ts');
  const { passing, failing } = await tryTests(baseline, checks, parent, { commit, files, parent });
  const passed = files.filter(
    (file) => passing.some((test) => test.file === file) && !failing.some((test) => test.file === file),
  );
  if (!failing.length) return { passed: files, hasRun: passing.length > 0 };
  const before = idsOf((await tryTests(baseline, checks, baseline.base.commit, { commit, files, parent })).passing);
  const failures = failing.map(({ id, name, file, line, message = '' }) => ({
    name,
    file,
    line,
    message,
    passedBefore: before.has(id),
  }));
  const challenge: Challenge = { files: files.filter((file) => !passed.includes(file)), commit, parent, failures };
  return { challenge, passed, hasRun: true };
}

/** The challenger's way to finish. */
export function verdictTool(subject: () => Promise<ChallengedChange>): Feature {
  return ({ task, workspace }) => {
    /** It hears of each slip once, and then its verdict stands as it is. */
    function refuseOnce(message: string): void {
      if (task.isNews(message)) throw new Refusal(message);
    }
    const tool = defineTool({
      name: 'verdict',
      schema: z.object({
        objections: z.array(z.string().trim().min(1)).default([]),
        tests: z.array(z.string()).optional(),
      }),
      readOnly: false,
      title: () => '',

      async run({ objections: words, tests = [] }) {
        await (await workspace).checkpoint();
        const { commit, files: written, deleted = [] } = task.head;
        const listed = [...new Set(tests.map((file) => file.replace(/^\.\//, '')))];
        // Source would let it change the code that it judges.
        const files = listed.filter((file) => written.includes(file) && !deleted.includes(file) && isTestFile(file));
        const others = listed.filter((file) => !files.includes(file));
        if (others.length) refuseOnce(prompt('team/not-tests', { files: listSome(others) }));

        const judged = await subject();
        const {
          challenge,
          passed = [],
          hasRun,
        } = files.length ? await challengeOf(judged, commit, files) : { hasRun: true };
        const readsNames = (await Promise.all(judged.checks.map((check) => judged.baseline.of(check)))).some(
          ({ runner }) => runner,
        );
        if (!hasRun && readsNames) refuseOnce(prompt('team/tests-not-run', { files: listSome(files) }));
        const isAnswered = (text: string) => hasRun && passed.some((file) => text.includes(file));
        const objections = words
          .filter((text) => !isAnswered(text))
          .slice(0, MOST_OBJECTIONS)
          .map((text) => clip(text, LONGEST.objection));
        task.record({ type: 'review', objections, challenge });
        task.record({ type: 'end', outcome: 'answered', reason: 'The challenger gave its verdict.' });
        return { ok: true, output: prompt('finish-noted'), summary: '' };
      },
    });
    return {
      tools: () => [tool],
      beforeFinish() {
        throw new Stop('answered', NO_VERDICT);
      },
    };
  };
}
