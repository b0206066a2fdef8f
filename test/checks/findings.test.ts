import { expect, test } from 'vitest';
import { findingsOf } from '../../src/checks/findings.ts';

test.for([
  ['wrong\n  wrong\n  wrong\n  wrong\nlast', 'wrong\n(repeated)\nlast'],
  ['- a\n- a\n+ b', '- a\n- a\n+ b'],
  ['a\nb\na\nb\na', 'a\nb\na\nb\na'],
])('a failure that says %j is told as %j', ([error, message]) => {
  const failure = { kind: 'test', status: 'failed', name: 'loops', error };
  expect(findingsOf([failure], { root: '/project', cwd: '', paths: [] })).toMatchObject([{ message }]);
});
