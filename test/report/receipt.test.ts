import { expect, test } from 'vitest';
import { checkLines } from '../../src/report/lines.ts';
import { nextSteps } from '../../src/report/receipt.ts';

test('unverified work can go on with a hint where objections are open, and only there', () => {
  const lastStep = (objections) =>
    nextSteps(
      { run: 'k3f', outcome: 'unverified', reason: '', files: ['a'], checks: [], objections },
      { belay: 'belay', refused: [] },
    ).at(-1);
  expect(lastStep(['Hard-coded.'])[0]).toBe('belay resume k3f "<a hint>"');
  expect(lastStep([])[0]).toBe('belay apply k3f');
});

test.each([
  [[], '  No network.'],
  [['adds'], '  The sandbox explains only part of this. No network.'],
])('beside the broken tests %j, an old failure’s hint reads %j', (broken, text) => {
  const none = { newFailing: [], fixed: [], flaky: [], notReached: [], failures: [] };
  const report = { ...none, command: 'pytest', status: 'failed', tests: 2, broken, stillFailing: ['fetches'] };
  expect(checkLines({ ...report, hint: 'No network.' }).at(-1).text).toBe(text);
});
