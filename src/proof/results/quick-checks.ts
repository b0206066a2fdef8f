// Somebody is waiting for a commit, so its checks are narrowed, run once, and taken from memory where that is safe.

import { isNotInstalled } from '../../checks/baseline.ts';
import { bearingIn } from '../../checks/bearing.ts';
import { isStatic } from '../../checks/choose.ts';
import { isInsistedOn, LONGEST_SECONDS, quickForm } from '../../checks/commit-checks.ts';
import { type Comparison, causedIn, compare, loadsNoTest } from '../../checks/compare.ts';
import { filesOf } from '../../checks/project-files.ts';
import type { Check, CheckRun } from '../../checks/types.ts';
import type { Candidate, CheckResult, Evidence } from '../types.ts';
import { withWaiver } from './waivers.ts';

/** Runs the quick checks that the changed files bear on. */
export async function runQuickChecks(candidate: Candidate): Promise<Pick<Evidence, 'results' | 'skipped'>> {
  const { workspace, baseline, policy, changes, final } = candidate;
  const { cache } = baseline.checker;
  const files = await filesOf(workspace, final.tree);
  const paths = changes.map(({ path }) => path);
  const bearingOn = bearingIn({ history: workspace.history, tree: final.tree, files, paths });

  async function resultWithinTime(check: Check, borne: string[]): Promise<CheckResult | undefined> {
    const form = await quickForm(check, borne, files, cache);
    if (!form) return undefined;
    const result = await resultOf(form, candidate);
    // Where the base finishes in time, it is the commit that hangs.
    const isSlow = result.run.status === 'timeout' && (form.isNew || (await baseline.of(form)).status === 'timeout');
    if (!isSlow || isInsistedOn(check)) return result;
    cache.noteSeconds(form, LONGEST_SECONDS);
    return resultWithinTime(check, borne);
  }

  const results: CheckResult[] = [];
  const skipped: Evidence['skipped'] = [];
  for (const found of policy.checks) {
    const borne = candidate.whySpared(found) ? [] : await bearingOn(found);
    if (!borne.length) continue;
    let [check = found] = cache.candidatesFor(found);
    let result = await resultWithinTime(check, borne);
    if (result && found.alternatives && !found.isNew && loadsNoTest(result.run) && !result.check.related) {
      check = await baseline.choose({ ...found, timeout: result.check.timeout });
      result = await resultWithinTime({ ...check, timeout: undefined }, borne);
    }
    const isMissing = result && isNotInstalled(check, result.run, paths);
    if (result && !isMissing) results.push(result);
    else skipped.push({ check, why: result ? 'missing' : 'slow' });
  }
  return { results, skipped };
}

async function resultOf(check: Check, candidate: Candidate): Promise<CheckResult> {
  const { baseline, base, final, edits } = candidate;
  const { checker, signal } = baseline;

  /** Only what lets a commit through is settled from memory: a failure must be shown, and may have been mended. */
  async function withoutRunningBase(now: CheckRun): Promise<Comparison | undefined> {
    // That no test bears on these files says nothing against them.
    const isGreen = now.status === 'passed' || (now.status === 'empty' && check.related);
    const before = isGreen ? now : now.status === 'failed' && (await checker.recall(base, check));
    const comparison = before && compare(check, { run: before, repeats: [] }, { run: now, repeats: [] });
    return comparison && !causedIn(comparison).length ? comparison : undefined;
  }

  // Only the base's full results can show that a test is gone.
  if (!edits.mayWeaken || isStatic(check)) {
    const remembered = await checker.recall(final, check);
    const known = remembered && (await withoutRunningBase(remembered));
    if (known) return { ...known, isWaived: true, isRemembered: true };
    const comparison = await withoutRunningBase(await checker.run(final, check, { signal }));
    if (comparison) return withWaiver(comparison, candidate);
  }
  await checker.run(final, check, { signal });
  return withWaiver(await baseline.compare(final, check), candidate);
}
