import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { execaNode } from 'execa';
import { expect, test } from 'vitest';
import { readTasks } from '../../bench/lib/task-file.js';
import { canConfine } from '../support/programs.ts';
import { scriptedModel } from '../support/project.ts';
import { done, write } from '../support/scripted-server.js';
import { tempDir } from '../support/temp.ts';

const TASK = `Say hello.
-- $check --
grep -q hello greeting.txt
-- $judge --
cmp greeting.txt wanted.txt
-- .agentrc --
{"checks": ["grep -q hello greeting.txt"]}
-- greeting.txt --
helo
-- hidden: wanted.txt --
hello, exactly
`;

test('every task that ships has hidden tests and a solution', () => {
  for (const { hidden, solution } of [...readTasks('bench/tasks'), ...readTasks('bench/tuning')]) {
    expect([hidden, solution]).not.toContainEqual({});
  }
});

test('the runner judges by hidden files, counts a false success, and adds to earlier results', async () => {
  const [folder, out] = [tempDir(), tempDir()];
  const mend = (content) => [{ name: 'read', args: { path: 'greeting.txt' } }, write('greeting.txt', content), done()];
  const model = await scriptedModel([mend('hello\n'), mend('hello, exactly\n')]);
  const settings = JSON.stringify({ allow: canConfine ? [] : ['unconfined'] });
  const flags = ['--out', out, '--model', 'scripted', '--base-url', model.url, '--settings', settings];

  let report;
  for (const name of ['first', 'second']) {
    writeFileSync(path.join(folder, `${name}.task`), TASK);
    ({ stdout: report } = await execaNode('bench/tasks.js', [folder, ...flags]));
  }
  expect(report).toMatch(/\| 1 of 2 \| 1 \| 0 \|.*failed the hidden tests: 1/);
  expect(readFileSync(path.join(out, 'results.jsonl'), 'utf8').trim().split('\n')).toHaveLength(2);
  expect(JSON.stringify(model.requests)).not.toContain('wanted');
});
