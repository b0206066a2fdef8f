import { requestTokens } from './context.ts';
import { tokensOf } from './steps.ts';
import type { Task } from './task.ts';

const FIRST_BUDGET = 32_000;
/** The part of the window that a request may fill. The rest is for the reply, and for the estimate's error. */
const WINDOW_SHARE = 0.7;
const ASSUMED_WINDOW = 128_000;
/** A fold keeps recent steps up to this part of the budget, so the next fold is a long way off. */
const KEPT_SHARE = 0.3;
const WIDENING = 1.5;

/** Folds old steps, all at once, if the request has outgrown its budget. Says whether anything was folded. */
export function foldHistory(task: Task, window = ASSUMED_WINDOW): boolean {
  const { history, state } = task.run.recorder;
  // Saving tokens must never cost the task: going back for folded text shows that the budget was too tight.
  const wanted = Math.max(state.folded?.budget ?? 0, FIRST_BUDGET) * (history.hasReread ? WIDENING : 1);
  const budget = Math.floor(Math.min(wanted, window * WINDOW_SHARE));
  const tokens = requestTokens(task);
  if (tokens <= budget) return false;

  // The latest step always stays: the model has not seen its results yet.
  let kept = history.latest.tokens;
  const last = history.steps.slice(0, -1).findLast((step) => {
    kept += step.tokens;
    return kept > budget * KEPT_SHARE;
  });
  const through = last?.number ?? 0;
  const freed = tokensOf(history.steps.filter(({ number }) => number > 0 && number <= through));
  // Where pinned text fills the budget, small folds would only spoil the cache at every step.
  if (!freed || (freed < budget * KEPT_SHARE && tokens < window * WINDOW_SHARE)) return false;
  task.record({ type: 'fold', through, budget });
  return true;
}
