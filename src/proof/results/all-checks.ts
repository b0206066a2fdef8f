import { isStatic, keyOf } from '../../checks/choose.ts';
import { type Comparison, passingAt, sinceAnchor } from '../../checks/compare.ts';
import { detectAgain, wasNeverInstalled } from '../../checks/detect/again.ts';
import { folderOf } from '../../checks/detect/ecosystem.ts';
import { hasMalformed } from '../../checks/installer.ts';
import { filesOf } from '../../checks/project-files.ts';
import type { Check, ProjectFiles } from '../../checks/types.ts';
import type { Candidate, CheckResult, Evidence } from '../types.ts';
import { compareWithReruns } from './reruns.ts';
import { withWaiver } from './waivers.ts';

/** Runs every check and acceptance command on the final tree. */
export async function runAllChecks(candidate: Candidate): Promise<Pick<Evidence, 'results' | 'skipped'>> {
  const { workspace, baseline, policy, start, final, changes, whySpared } = candidate;
  const files = await filesOf(workspace, final.commit);
  const paths = changes.map(({ path }) => path);
  const atStart = await baseline.resultsOn(
    start,
    policy.checks.filter((check) => !whySpared(check)),
  );
  const confirmFixes = policy.scope === 'whole';

  const results: CheckResult[] = [];
  const skipped: Evidence['skipped'] = [];
  // To lose what earlier work has gained is breakage.
  const add = async (comparison: Comparison) =>
    results.push(await withWaiver(sinceAnchor(comparison, passingAt(atStart, comparison.check)), candidate));
  for (const check of withAcceptance(await checksDue(candidate, files), policy.accept ?? [])) {
    const why = whySpared(check);
    if (why) {
      skipped.push({ check, why });
      continue;
    }
    const isLeftOut = await baseline.isLeftOut(check, paths);
    const comparison = !isLeftOut && (await compareWithReruns(baseline, final, check, { confirmFixes }));
    if (comparison && !wasNeverInstalled(comparison)) await add(comparison);
    else if (comparison && !isStatic(check)) await add(await baseline.compare(final, { ...check, isNew: false }));
    else skipped.push({ check, why: 'missing' });
  }
  return { results, skipped };
}

async function checksDue({ policy }: Candidate, files: ProjectFiles): Promise<Check[]> {
  if (!policy.areDetected) return policy.checks;
  const { found, dropped } = await detectAgain(policy.checks, files);
  // To drop a test command on purpose changes expectations, which the original tests will show. A linter still runs.
  const due = [...found];
  for (const check of dropped) {
    const beside = files.paths.filter((file) => folderOf(file) === check.cwd);
    if (isStatic(check) || (await hasMalformed(files, beside))) due.unshift(check);
  }
  return due;
}

function withAcceptance(checks: Check[], accept: string[]): Check[] {
  const unique = new Map(checks.map((check) => [keyOf(check), check]));
  for (const command of accept) {
    const check: Check = { command, cwd: '', kind: 'other', origin: 'acceptance' };
    unique.set(keyOf(check), { ...(unique.get(keyOf(check)) ?? check), accepted: true });
  }
  return [...unique.values()];
}
