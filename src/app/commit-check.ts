// The commit that git is about to make: how it is judged, and what a run needs to fix it.
import path from 'node:path';
import type { Environment } from '../agent/environment.ts';
import { openChecker, workspaceIn } from '../agent/trees.ts';
import { chooseChecks, settingOf } from '../checks/choose.ts';
import { anyHasToRun } from '../checks/commit-checks.ts';
import { causedIn, namesOf } from '../checks/compare.ts';
import { filesOf } from '../checks/project-files.ts';
import type { CheckRun } from '../checks/types.ts';
import type { TaskTerms } from '../core/events.ts';
import { prompt } from '../core/prompts.ts';
import { clip, listSome } from '../core/text.ts';
import type { CheckResult, ProofPolicy, Verdict } from '../proof/types.ts';
import { mustFix } from '../proof/verdict.ts';
import { readIfAllowed } from '../sandbox/paths.ts';
import { openHistory } from '../workspace/git/history.ts';
import { commitTree } from '../workspace/git/store.ts';
import { asCheckedOut, rewrittenFiles, type Staged, snapshotOfCommit } from '../workspace/snapshot/staged.ts';
import type { FileChange, Project, Snapshot } from '../workspace/types.ts';

const MOST_DIFF_CHARACTERS = 6000;
const MOST_DIFF_FILES = 100;

export interface CommitCheck {
  verdict: Verdict;
  /** The results that stop the commit. */
  blocking: CheckResult[];
  changes: FileChange[];
  /** Before the first commit, an empty tree. */
  head: Snapshot;
  /** The other parents of a merge. */
  merged: Snapshot[];
  isFirst: boolean;
  staged: Snapshot;
  /** The checks that have run, for a run that goes on to fix it. */
  known: Map<string, CheckRun>;
}

function mergeHeads({ gitDir }: Project): string[] {
  return readIfAllowed(path.join(gitDir, 'MERGE_HEAD'))?.match(/^[\da-f]+$/gm) ?? [];
}

/** Stores no run, keeps no ref, and opens a tree only if some check has to run. */
export async function checkCommit(
  environment: Environment,
  { tree, head: commit, changes }: Staged,
  signal: AbortSignal,
  onProgress: (command: string | undefined) => void,
): Promise<CommitCheck> {
  const { project, settings } = environment;
  const known = new Map<string, CheckRun>();
  const workspace = await workspaceIn(environment, { base: () => staging });
  const rewritten = rewrittenFiles(project, workspace.secretFiles());
  const staging = rewritten.then(async (names) =>
    commitTree(project, await asCheckedOut(project, tree, names), 'Staged work', commit),
  );
  try {
    const [staged, head, merged, files, checker] = await Promise.all([
      staging,
      snapshotOfCommit(project, commit, rewritten),
      Promise.all(mergeHeads(project).map((each) => snapshotOfCommit(project, each, rewritten))),
      rewritten.then(async (names) => filesOf(workspace, names.length ? (await staging).tree : tree)),
      openChecker(environment, workspace, { known, onProgress }),
    ]);
    for (const each of [staged, head]) workspace.history.note(each);
    const isFirst = !commit;
    const checks = await chooseChecks(settings.checks, files);
    // The sandbox starts while the judge loads and reads the change. If that fails, the first check says so.
    const paths = changes.map(({ path }) => path);
    if (await anyHasToRun(checks, { history: workspace.history, tree: staged.tree, paths, files }, checker.cache))
      workspace.checkerTree().catch(() => {});
    const { verify } = await import('../proof/verify.ts');
    const policy: ProofPolicy = {
      scope: 'commit',
      checks: isFirst ? checks.map((check) => ({ ...check, isNew: true })) : checks,
      // The one who commits has the say on their tests, and need not mend what HEAD has too.
      allow: ['test-changes', 'known-failures'],
      knownFailures: settings.knownFailures,
      waivedOn: merged.length ? merged : undefined,
    };
    const verdict = await verify({ base: head, final: staged }, policy, { checker, signal });
    const blocking = verdict.evidence.results.filter((result) => mustFix(result, policy));
    return { verdict, blocking, changes, head, merged, isFirst, staged, known };
  } finally {
    await workspace.close();
  }
}

/** A fix is held to the checks that judged the commit, and not to the slow ones too. */
export function termsOfFix({ verdict, head, merged, isFirst }: CommitCheck): TaskTerms {
  const checks = verdict.evidence.results.map(({ check }) => ({ ...settingOf(check), related: check.related }));
  return { commit: { head, merged, isFirst, checks } };
}

/** The task, with the commit's own diff: the model must know what the user meant to do. */
export async function textOfFix(
  { verdict, changes, head, isFirst, staged }: CommitCheck,
  { project, secrets }: Environment,
): Promise<string> {
  const { results } = verdict.evidence;
  const paths = changes
    .flatMap(({ path }) => (secrets.hasSecretName(path) || secrets.isSecretFile(path) ? [] : path))
    .slice(0, MOST_DIFF_FILES);
  const diff = isFirst
    ? ''
    : (await (await openHistory(project)).patch(head.commit, staged.commit, { paths })).toString();
  const old = namesOf(results.flatMap(({ stillFailing }) => stillFailing));
  const parts = [
    prompt('fix-staged', { failures: listSome(namesOf(results.flatMap(causedIn)), 10) }),
    old.length && prompt('fix-staged-old', { failures: listSome(old, 10) }),
    diff && prompt('fix-staged-diff', { files: listSome(paths, 20), diff: clip(diff, MOST_DIFF_CHARACTERS) }),
  ];
  return parts.filter(Boolean).join('\n');
}
