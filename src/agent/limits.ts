import { plural } from '../core/text.ts';
import { Stop, type Task } from './task.ts';

/** Servers count more tokens than the estimate does, and a limit is better met early than passed. */
const MARGIN = 1.2;

/** Stops before a request that would go past a limit, not after it. */
export function assertWithinLimits(task: Task, requestTokens: number): void {
  const { maxSteps, maxTokens, maxCost } = task.run.options.settings.limits;
  const { steps, usage } = task.state;
  const tokens = usage.input + usage.output;
  const lastRequest = steps && task.run.recorder.state.contextTokens;
  const usualReply = steps && usage.output / steps;
  const nextStep = (Math.max(requestTokens, lastRequest) + usualReply) * MARGIN;

  if (steps >= maxSteps)
    throw new Stop('budget', `The limit of ${plural(maxSteps, 'step')} was reached (--max-steps).`);
  if (maxTokens && tokens + nextStep > maxTokens) {
    throw new Stop('budget', `The next request would pass the limit of ${plural(maxTokens, 'token')} (--max-tokens).`);
  }
  if (maxCost && usage.cost && usage.cost * (1 + nextStep / tokens) > maxCost) {
    throw new Stop('budget', `The next request would pass the limit of $${maxCost} (--max-cost).`);
  }
}
