import { existsSync } from 'node:fs';
import { parse } from 'jsonc-parser';
import { expect, test } from 'vitest';
import { buggyAdder, makeProject } from '../support/project.ts';

test('writes the checks with their timings, beside what is there, and never replaces them', async () => {
  const project = makeProject({
    ...buggyAdder,
    'package.json': '{"type":"module","scripts":{"test":"node --test","lint":"absent-linter"}}',
    '.agentrc': '\ufeff{\r\n  // Ours.\r\n  "protect": ["LICENSE"],\r\n}\r\n',
  });
  const first = await project.belay(['init']);
  expect(first.exitCode).toBe(0);
  expect(first.stdout).toMatch(/npm run lint is not installed[\s\S]*test\/add.test.js:5 adds/);
  const written = project.read('.agentrc');
  expect(written).toMatch(/^\ufeff{\r\n {2}\/\/ Ours.\r\n[\s\S]*\/\/ [\d.]+ s, 1 test\r\n/);
  expect(parse(written.slice(1))).toMatchObject({
    protect: ['LICENSE'],
    checks: [{ command: 'npm test', kind: 'test' }],
  });
  expect(project.git('for-each-ref', 'refs/belay')).toBe('');

  const second = await project.belay(['init', '--check', 'true']);
  expect(second.stdout).toContain('already lists checks');
  expect(project.read('.agentrc')).toBe(written);
});

test('says what to do when there is nothing to find', async () => {
  const project = makeProject({ 'notes.txt': '' });
  expect(await project.belay(['init'])).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('--check') });
  expect(existsSync(project.path('.agentrc'))).toBe(false);
  await project.belay(['init', '--check', 'test -f notes.txt']);
  expect(parse(project.read('.agentrc'))).toEqual({ checks: [{ command: 'test -f notes.txt' }] });
});
