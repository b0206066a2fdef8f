import { expect, test } from 'vitest';
import { makeProject } from '../support/project.ts';
import { change, verifyAfter } from '../support/verify.ts';

test('a change that was just proved runs nothing, until anything that its verdict rests on differs', async () => {
  const project = makeProject({
    '.gitignore': 'local.txt\n',
    '.agentrc': '{"checks": ["grep -q ^ok state.txt && grep -q ^ok local.txt && test -z $BROKEN"]}',
    'state.txt': 'ok\n',
  });
  change(project, { 'local.txt': 'ok\n', 'state.txt': 'ok too\n' });
  async function verdict(edits = {}, flags = [], env = {}) {
    const { outcome, provedAt } = await verifyAfter(project, edits, flags, { env });
    return provedAt ? `still ${outcome}` : outcome;
  }
  expect([await verdict(), await verdict(), await verdict({}, ['--rerun'])]).toEqual([
    'verified',
    'still verified',
    'verified',
  ]);
  expect(await verdict({}, ['--check', 'false'])).toBe('failed');
  expect(await verdict({}, ['--require-proof'])).toBe('unverified');
  expect(await verdict({}, [], { BROKEN: '1' })).not.toContain('still');
  expect(await verdict({ 'state.txt': 'bad\n' })).toBe('failed');
  expect(await verdict({ 'state.txt': 'ok too\n' })).toBe('still verified');
  expect(await verdict({ 'local.txt': 'bad\n' })).toMatch(/^(failed|unverified)$/);

  const online = ['--allow', 'network'];
  expect([await verdict({ 'local.txt': 'ok\n' }, online), await verdict({}, online)]).toEqual(['verified', 'verified']);
});
