import { expect, test } from 'vitest';
import { freshAttempt, nextAttempt } from '../../src/agent/attempt.ts';

test('repairs count as fruitless though quick checks pass ahead of the slow one that stays broken', () => {
  const lint = { command: 'lint', broken: [] };
  const suite = { command: 'suite', broken: ['adds'] };
  const events = [1, 2, 3, 4].flatMap((checkpoint) => [
    { type: 'checkpoint', checkpoint, touched: ['add.js'] },
    { type: 'checks', stage: 'step', checkpoint, checks: [lint] },
    { type: 'checks', stage: 'step', checkpoint, checks: [lint, suite] },
  ]);
  expect(events.reduce(nextAttempt, freshAttempt).fruitless).toBe(3);
});
