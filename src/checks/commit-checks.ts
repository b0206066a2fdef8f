import { bearingIn, type ChangedTree } from './bearing.ts';
import type { CheckCache } from './cache.ts';
import { canRunRelated } from './run-check.ts';
import { WAIT_SECONDS } from './step-checks.ts';
import type { Check, ProjectFiles } from './types.ts';

/** No commit waits for a check that takes longer. */
export const LONGEST_SECONDS = 30;

/** How many times its usual time a check may take on a busy machine. */
const SLACK = 3;

/** Whether the user has said that a check must run, however long it takes. */
export function isInsistedOn({ origin, when, timeout }: Check): boolean {
  return origin === 'flag' || when === 'step' || timeout !== undefined;
}

/** The check as a commit can afford it: whole, or narrowed to related tests. Undefined if neither is quick. */
export async function quickForm(
  check: Check,
  borne: string[],
  files: ProjectFiles,
  record: CheckCache,
): Promise<Check | undefined> {
  if (isInsistedOn(check)) return check;
  const isNarrowed = (record.secondsOf(check) ?? 0) > WAIT_SECONDS && (await canRunRelated(check, files));
  const form = isNarrowed ? { ...check, related: borne } : check;
  const seconds = record.secondsOf(form) ?? 0;
  return seconds < LONGEST_SECONDS
    ? { ...form, timeout: Math.max(LONGEST_SECONDS, Math.ceil(SLACK * seconds)) }
    : undefined;
}

/** Whether a commit will have to wait for a check: one that bears on it, is quick, and has no result on its tree yet. */
export async function anyHasToRun(checks: Check[], change: ChangedTree, record: CheckCache): Promise<boolean> {
  const { tree, files } = change;
  const bearingOn = bearingIn(change);
  for (const check of checks) {
    const borne = await bearingOn(check);
    const form = borne.length > 0 && (await quickForm(check, borne, files, record));
    if (form && !(await record.failuresOn(tree, form))) return true;
  }
  return false;
}
