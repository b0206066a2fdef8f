import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Baseline } from '../../src/checks/baseline.ts';
import { CheckCache } from '../../src/checks/cache.ts';
import { Checker } from '../../src/checks/checker.ts';
import { keyOf } from '../../src/checks/choose.ts';
import { isGreen, namesOf } from '../../src/checks/compare.ts';
import { filesOf } from '../../src/checks/project-files.ts';
import { StepChecks } from '../../src/checks/step-checks.ts';
import { makeProject } from '../support/project.ts';
import { testFile } from '../support/samples.ts';
import { tempDir } from '../support/temp.ts';
import { open } from '../workspace/support.ts';

const eventually = (look) => vi.waitUntil(look, { timeout: 60_000, interval: 20 });

/** Real checks in a real tree. Only the baseline is given: a pass that took `seconds`, so that nothing need be slow. */
async function stepping(entries, given) {
  const { root } = makeProject(entries);
  const { workspace, history } = await open(root, { kind: 'none', overlays: false });
  const base = await workspace.snapshot();
  const checks = given.map(({ command }) => ({ command, cwd: '', kind: 'other', origin: 'configured' }));
  const known = new Map(
    given.map(({ seconds }, index) => [
      `${base.tree}\0${keyOf(checks[index])}`,
      { status: 'passed', seconds, findings: [], excerpt: '' },
    ]),
  );
  const cache = new CheckCache(root, { allow: [], deny: [] }, workspace);
  const checker = new Checker(workspace, { access: {}, installAccess: () => ({}), onProgress() {}, known, cache });
  const stopper = new AbortController();
  onTestFinished(() => stopper.abort());
  const baseline = Baseline.anew(checker, base, stopper.signal);
  const files = await filesOf(workspace, base.commit);
  const steps = new StepChecks(baseline, async () => checks, files, baseline.resultsOn(baseline.base, checks));

  let checkpoints = 0;
  async function step(file, text) {
    const snapshot = await history.graft(base.commit, new Map([[file, Buffer.from(text)]]));
    const checkpoint = { ...snapshot, checkpoint: ++checkpoints, touched: [file], files: [file] };
    await steps.check(checkpoint, base);
    return checkpoint;
  }
  return { steps, step, baseline, checks };
}

/** A check that logs each state it begins on, and ends only once it is released. */
function heldCheck() {
  const [log, release] = ['log', 'release'].map((name) => path.join(tempDir(), name));
  return {
    command: `cat state.txt >> ${log}; until test -e ${release}; do sleep 0.05; done; grep -q ok state.txt`,
    seconds: 30,
    began: () => (existsSync(log) ? readFileSync(log, 'utf8') : ''),
    release: () => writeFileSync(release, ''),
  };
}

test('a slow check is not waited for, is cancelled by a newer checkpoint, and reports later', async () => {
  const slow = heldCheck();
  const { steps, step } = await stepping({ 'state.txt': 'ok' }, [slow, { command: 'true', seconds: 0 }]);

  await step('state.txt', 'ok1');
  expect(steps.take()).toMatchObject({ checkpoint: 1, complete: false, comparisons: [{ check: { command: 'true' } }] });
  await eventually(() => slow.began() === 'ok1');

  // One check runs at a time, so this one could not begin unless the first was ended.
  await step('state.txt', 'bad');
  await eventually(() => slow.began() === 'ok1bad');
  expect(steps.take()).toMatchObject({ checkpoint: 2, complete: false });

  slow.release();
  const last = await eventually(() => [steps.take()].find((result) => result?.complete));
  expect([last.checkpoint, last.comparisons.map(isGreen)]).toEqual([2, [false, true]]);
  expect(steps.take()).toBeUndefined();
});

test('the gate takes over a check that is running on its tree', async () => {
  const slow = heldCheck();
  const { steps, step, baseline, checks } = await stepping({ 'state.txt': 'ok' }, [slow]);
  const final = await step('state.txt', 'ok1');
  await eventually(slow.began);

  steps.yieldTo(final);
  slow.release();
  expect(isGreen(await baseline.compare(final, checks[0]))).toBe(true);
  expect([slow.began(), steps.take()]).toEqual(['ok1', undefined]);
});

test('a very slow check waits for the gate, and related tests stand in without excusing a crash there', async () => {
  const { steps, step, baseline, checks } = await stepping(
    {
      'a.mjs': 'export const a = 1;\n',
      'a.test.mjs': testFile("import { a } from './a.mjs';", { 'a is set': 'a' }),
      'b.test.mjs': 'throw new Error("unrelated");\n',
    },
    [
      { command: 'node --test', seconds: 120 },
      { command: 'false', seconds: 120 },
    ],
  );
  const final = await step('a.mjs', 'export const a = 2;\n');
  const { comparisons, deferred } = await eventually(() => [steps.take()].find((result) => result?.complete));
  expect(comparisons.map((each) => [isGreen(each), namesOf(each.run.findings)])).toEqual([[true, ['a is set']]]);
  expect(deferred).toEqual(checks);

  steps.yieldTo(final);
  const whole = await baseline.compare(final, checks[0]);
  expect([isGreen(whole), whole.flaky]).toEqual([false, []]);
});
