import type { Snapshot, Workspace } from '../workspace/types.ts';
import type { Baseline } from './baseline.ts';
import { keyOf } from './checker.ts';
import { isStatic } from './choose.ts';
import type { Comparison } from './compare.ts';
import { detectChecks } from './detect.ts';
import { compareSteadily } from './flaky.ts';
import { filesOf } from './project-files.ts';
import type { Check, ProjectFiles } from './types.ts';

/** A final tree, and what it is judged against. */
export interface Subject {
  workspace: Workspace;
  baseline: Baseline;
  /** As chosen on the starting tree. */
  checks: Check[];
  /** The user gave none, not even an empty list. */
  areDetected: boolean;
  final: Snapshot;
}

/** Runs every check and acceptance command on the final tree. */
export async function runFinalChecks(subject: Subject, accept: string[]): Promise<Comparison[]> {
  const { workspace, baseline, checks, areDetected, final } = subject;
  const files = await filesOf(workspace, final.commit);
  const due = areDetected ? await detectAgain(checks, files) : checks;

  const comparisons: Comparison[] = [];
  for (const check of withAcceptance(due, accept)) {
    if (await baseline.isLeftOut(check)) continue;
    const comparison = await compareSteadily(baseline, final, check, files);
    // The task did not break a program that the machine never had.
    const wasNeverThere = check.isNew && !check.replaces && comparison.run.status === 'missing';
    if (!wasNeverThere) comparisons.push(comparison);
    else if (!isStatic(check)) comparisons.push(await baseline.compare(final, { ...check, isNew: false }));
  }
  return comparisons;
}

function withAcceptance(checks: Check[], accept: string[]): Check[] {
  const unique = new Map(checks.map((check) => [keyOf(check), check]));
  for (const command of accept) {
    const check: Check = { command, cwd: '', kind: 'other', origin: 'acceptance' };
    unique.set(keyOf(check), { ...(unique.get(keyOf(check)) ?? check), accepted: true });
  }
  return [...unique.values()];
}

/** The final tree's own manifests say how it is checked, since that is what the user will run. */
async function detectAgain(checks: Check[], files: ProjectFiles): Promise<Check[]> {
  const isAlike = (a: Check, b: Check) => a.kind === b.kind && a.cwd === b.cwd;
  const isAmong = (list: Check[], check: Check) => list.some((each) => keyOf(each) === keyOf(check));
  // Belay's guess at a runner must not cover for a test script that was emptied.
  const coversForScript = (check: Check) =>
    check.implied && check.kind === 'test' && checks.some((old) => isAlike(old, check) && !old.implied);
  const detected = (await detectChecks(files)).filter((check) => !coversForScript(check));

  const gone = new Set(checks.filter((old) => !isAmong(detected, old)));
  const due = detected.map((check) => {
    if (isAmong(checks, check)) return check;
    const replaces = [...gone].find((old) => isAlike(old, check));
    if (replaces) gone.delete(replaces);
    return { ...check, isNew: true, replaces };
  });
  // A linter that nothing replaced still runs, as long as its folder is there.
  const hasFolder = ({ cwd }: Check) =>
    !cwd || files.paths.some((file) => file.startsWith(`${cwd}/`) && !file.endsWith('/'));
  return [...[...gone].filter((old) => isStatic(old) && hasFolder(old)), ...due];
}
