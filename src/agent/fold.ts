import { buildRequest } from './context.ts';
import { estimateTokens, messagesOf, type Step, stepsOf } from './history.ts';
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
  const { journal, state } = task.run.recorder;
  const steps = stepsOf(journal.events);
  const foldedThrough = state.folded?.through ?? 0;
  // Saving tokens must never cost the task: going back for folded text shows that the budget was too tight.
  const wanted = (state.folded?.budget ?? FIRST_BUDGET) * (hasReread(steps, foldedThrough) ? WIDENING : 1);
  const budget = Math.floor(Math.min(wanted, window * WINDOW_SHARE));
  const { tokens } = buildRequest(task);
  if (tokens <= budget) return false;

  const sizes = steps.map((step) => estimateTokens(messagesOf(step)));
  // The latest step always stays: the model has not seen its results yet.
  let through = steps.length - 2;
  for (let kept = sizes.at(-1) ?? 0; through > foldedThrough; through--) {
    kept += sizes[through] ?? 0;
    if (kept > budget * KEPT_SHARE) break;
  }
  const freed = sizes.slice(foldedThrough + 1, through + 1).reduce((sum, size) => sum + size, 0);
  // Where pinned text fills the budget, small folds would only spoil the cache at every step.
  if (!freed || (freed < budget * KEPT_SHARE && tokens < window * WINDOW_SHARE)) return false;
  task.record({ type: 'fold', through, budget });
  return true;
}

function hasReread(steps: Step[], foldedThrough: number): boolean {
  if (!foldedThrough) return false;
  const reads = (some: Step[]) =>
    some.flatMap(({ results }) => results.filter(({ name }) => name === 'read' || name === 'recall'));
  const folded = new Set(reads(steps.slice(0, foldedThrough + 1)).map(({ output }) => output));
  return reads(steps.slice(foldedThrough + 1)).some(({ name, output }) => name === 'recall' || folded.has(output));
}
