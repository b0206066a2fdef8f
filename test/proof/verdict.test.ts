import { expect, test } from 'vitest';
import { compare } from '../../src/checks/compare.ts';
import { decide, noFindings } from '../../src/proof/verdict.ts';

const TESTS = { command: 'npm test', cwd: '', kind: 'test', origin: 'detected' };
const LINT = { ...TESTS, command: 'npm run lint', kind: 'lint' };
const FLAG = { ...TESTS, kind: 'other', origin: 'flag' };
const hint = 'Grant `network`.';

/** `+a -b` is a run in which `a` passes and `b` fails. */
function runOf(text, more) {
  const findings = (text.match(/[+-]\w+/g) ?? []).map(([sign, ...name]) => {
    return { id: name.join(''), name: name.join(''), kind: 'test', status: sign === '+' ? 'passed' : 'failed' };
  });
  return { status: text.includes('-') ? 'failed' : 'passed', seconds: 0, excerpt: '', findings, ...more };
}

function result(before, now, { check = TESTS, again = [], isWaived = false, ...more } = {}) {
  const observed = (run, repeats = []) => ({ run, repeats });
  const repeats = again.map((text) => runOf(text));
  return { ...compare(check, observed(runOf(before)), observed(runOf(now, more), repeats)), isWaived };
}

const proofs = [{ check: TESTS, finding: { name: 'a' } }];
const green = result('+a', '+a');
const testChange = { kind: 'test-changes', outcome: 'blocked', grant: 'test-changes', reason: 'Changed.' };
const doubt = { kind: 'doubt', outcome: 'unverified', reason: 'Doubtful.' };

// The evidence, the policy, and then the outcome with its proof or its gravest concern.
test.for([
  ['nothing broke', { results: [green] }, {}, 'verified no-regression'],
  ['a test went from red to green', { results: [result('-a', '+a')], proofs }, {}, 'verified red-to-green'],
  [
    'a denied file’s expectation changed',
    { results: [green], concerns: [{ ...testChange, files: ['api/a.js'] }] },
    { allow: ['test-changes'], deny: ['test-changes:api/**'] },
    'blocked test-changes',
  ],
  ['a test broke', { results: [result('+a', '-a')] }, {}, 'failed must-fix'],
  ['a new test fails', { results: [result('+a', '+a -b')] }, {}, 'failed must-fix'],
  ['one test was fixed and one broke', { results: [result('-a +b', '+a -b')], proofs }, {}, 'failed must-fix'],
  ['an old failure remains', { results: [result('+a -b', '+a -b')] }, {}, 'unverified preexisting'],
  [
    'an old failure is waived',
    { results: [result('+a -b', '+a -b', { isWaived: true })] },
    {},
    'verified no-regression',
  ],
  ['an old failure remains under fix', { results: [result('-a', '-a')] }, { isFix: true }, 'failed must-fix'],
  ['an old failure remains in a --check', { results: [result('-a', '-a', { check: FLAG })] }, {}, 'failed must-fix'],
  ['the sandbox is in its way', { results: [result('-a', '-a', { check: FLAG, hint })] }, {}, 'blocked sandbox'],
  ['an install had no network', { results: [result('+a', '-', { hint, uninstalled: true })] }, {}, 'blocked sandbox'],
  ['more broke than the sandbox explains', { results: [result('-a +b', '-a -b', { hint })] }, {}, 'failed must-fix'],
  ['a test became flaky', { results: [result('+a +b', '+a +b', { again: ['+a -b'] })] }, {}, 'unverified flaky'],
  ['there are no checks', { results: [] }, {}, 'unverified no-test'],
  ['no check bears on a commit', { results: [] }, { scope: 'commit' }, 'unverified no-test'],
  ['only a linter ran', { results: [result('', '', { check: LINT })] }, {}, 'unverified no-test'],
  ['only the user’s own check ran', { results: [result('', '', { check: FLAG })] }, {}, 'verified no-regression'],
  ['a part has no checks', { results: [] }, { scope: 'part', needs: 'nothing-broke' }, 'verified no-regression'],
  [
    'a commit lost all its tests',
    { results: [result('+a', '', { status: 'empty' })] },
    { scope: 'commit' },
    'failed must-fix',
  ],
  ['proof is required and missing', { results: [green] }, { needs: 'red-to-green' }, 'unverified no-proof'],
  ['nothing changed', { results: [green], isChanged: false }, {}, 'unverified no-change'],
  ['fix finds nothing to fix', { results: [green], isChanged: false }, { isFix: true }, 'verified no-regression'],
  [
    'fix cannot reproduce a log',
    { results: [green], isChanged: false },
    { isFix: true, failedElsewhere: true },
    'unverified not-reproduced',
  ],
  ['an expectation changed', { results: [green], concerns: [testChange] }, {}, 'blocked test-changes'],
  [
    'that is granted',
    { results: [green], concerns: [testChange] },
    { allow: ['test-changes'] },
    'verified no-regression',
  ],
  ['a source has a doubt', { results: [green], proofs, concerns: [doubt] }, { allow: ['doubt'] }, 'unverified doubt'],
  ['a failure outweighs a doubt', { results: [result('+a', '-a')], concerns: [doubt] }, {}, 'failed must-fix'],
])('%s', ([, found, asked, expected]) => {
  const evidence = { isChanged: true, skipped: [], ...noFindings(), ...found };
  const { outcome, proof, concerns } = decide(evidence, { scope: 'whole', checks: [], ...asked });
  expect(`${outcome} ${proof ?? concerns[0].kind}`).toBe(expected);
});

test.for([
  [[4], [4], []],
  [[4], [9], []],
  [[4], [2, 4], [2]],
  [[4], [5, 9], [9]],
  [[4, 4], [5, 9], []],
])('a yes to the doubts on lines %j leaves, of those on %j, %j', ([accepted, found, left]) => {
  const on = (lines) => lines.map((line) => ({ kind: 'swallowed-exception', file: 'a.js', line, message: 'Empty.' }));
  const evidence = { ...noFindings(), isChanged: true, skipped: [], results: [green], doubts: on(found) };
  expect(decide(evidence, { scope: 'whole', checks: [], accepted: on(accepted) }).doubts).toEqual(on(left));
});
