import { plural } from '../core/text.ts';
import { Stop, type Task } from './task.ts';

/** Stops before a request that would go past a limit, not after it. */
export function assertWithinLimits(task: Task, requestTokens: number): void {
  const { maxSteps, maxTokens, maxCost } = task.run.options.settings.limits;
  const { steps, usage } = task.state;
  const tokens = usage.input + usage.output;

  if (steps >= maxSteps)
    throw new Stop('budget', `The limit of ${plural(maxSteps, 'step')} was reached (--max-steps).`);
  if (maxTokens && tokens + requestTokens > maxTokens) {
    throw new Stop('budget', `The next request would pass the limit of ${plural(maxTokens, 'token')} (--max-tokens).`);
  }
  if (maxCost && usage.cost && usage.cost * (1 + requestTokens / tokens) > maxCost) {
    throw new Stop('budget', `The next request would pass the limit of $${maxCost} (--max-cost).`);
  }
}
