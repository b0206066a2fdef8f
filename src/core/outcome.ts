export const exitCodes = {
  verified: 0,
  /** A question was answered. Nothing changed, so there is nothing to prove. */
  answered: 0,
  failed: 1,
  unverified: 3,
  blocked: 4,
  budget: 5,
  error: 6,
  conflict: 7,
  interrupted: 130,
} as const;

/** How a reason begins when the model's question, and no missing grant, ended the task. */
export const NEEDS_ANSWER = 'It needs an answer:';

export const USAGE_EXIT_CODE = 2;

export type Outcome = keyof typeof exitCodes;

/** Opens the reason of a task whose tree is as it was. */
export const NOTHING_CHANGED = 'Nothing was changed.';

export const NO_CHECK_BEARS = 'No test ran: no check bears on the staged files.';

/** A commit needs no proof. It only must break nothing. */
export function letsCommitThrough({ outcome }: { outcome: Outcome }): boolean {
  return outcome === 'verified' || outcome === 'unverified';
}
