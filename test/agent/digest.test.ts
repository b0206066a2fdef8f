import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { steer } from '../../src/agent/digest/steer.ts';
import { importedBy } from '../../src/agent/digest/view.ts';
import { ENGINE_VERSION } from '../../src/model/local/engine.ts';
import { buggyAdder, makeProject } from '../support/project.ts';

const wrote = (title, ok = true) => ({ name: 'write', title, ok });
const [files, red] = [['a.js', 'b.js', 'a.test.js'], { failedIn: ['a.test.js'] }];

test.each([
  ['a check fails', red, { mustChange: ['a.js', 'b.js'] }],
  ['the user names the test', { ...red, words: 'Update a.test.js' }, { mustChange: files }],
  ['the user holds back', { ...red, words: 'Do not change a.test.js' }, { mustChange: undefined }],
  ['the user asks', { ...red, words: 'Why does it fail?' }, { mustChange: undefined }],
  ['a change did nothing', { ...red, results: [wrote('a.js', false)] }, { mustChange: ['b.js'] }],
  ['a change broke another file', { failedIn: ['b.js'], results: [wrote('a.js')] }, { mustChange: ['b.js'] }],
  ['it has tried for long', { ...red, results: Array(8).fill(wrote('a.js')) }, { mustChange: undefined }],
  ['only a test is in view', { ...red, files: ['a.test.js'] }, { mustChange: undefined }],
  ['the check is mended', { isChanged: true, mayBeMended: true, results: [wrote('a.js')] }, { mustFinish: true }],
  ['more may be due', { isChanged: true, results: [wrote('a.js')] }, { mustFinish: false }],
  ['it was sent back', { isChanged: true, mayBeMended: true, results: [{ name: 'finish' }] }, { mustFinish: false }],
  ['it repeats itself', { repeats: 2 }, { mustFinish: true }],
])('steers a small model when %s', (_, standing, expected) => {
  const steering = steer({ words: '', files, results: [], repeats: 0, ...standing });
  expect({ mustChange: undefined, ...steering }).toMatchObject(expected);
});

test.each([
  ['t/a.js', "import { x } from '../src/cart.js';", ['src/cart.js']],
  ['lib/a.js', "const u = require('./util');", ['lib/util.js']],
  ['lib/t/a.js', "import a from '..';\nimport b from '../../src/index';", ['lib/index.js', 'src/index.ts']],
  ['t/a.py', 'from shop.cart import total\nimport util', ['src/cart.js']],
  ['t/a.js', '// The cart is empty.', []],
])('%s with %j imports %j', (file, text, expected) => {
  expect(importedBy(file, text, ['src/cart.js', 'src/util.js', 'lib/util.js', 'lib/index.js', 'src/index.ts'])).toEqual(
    expected,
  );
});

/** Runs a task with scripted replies from the embedded engine. `asked` has each request's text and grammar. */
async function runSmall(project, task, replies) {
  const engine = `../home/.local/share/belay/engine-${ENGINE_VERSION}/node_modules/node-llama-cpp`;
  project.write({
    '../home/small.gguf': 'GGUF',
    [`${engine}/package.json`]: '{"type": "module"}',
    [`${engine}/index.js`]: readFileSync('test/model/local/scripted-engine.js'),
    [`${engine}/replies.json`]: JSON.stringify(replies),
  });
  const run = await project.run([], ['run', task, '--model', 'local/~/small.gguf']);
  return { ...run, asked: project.read(`${engine}/asked.jsonl`).trim().split('\n').map(JSON.parse) };
}

const change = (path, code) => `It is wrong.\nchange: ${path}\n\`\`\`js\n${code}\n\`\`\``;

test('a small model is shown the failing test and its code as they are now, and its function is merged', async () => {
  const token = `ghp_${'a1B2c3D4e5F6'.repeat(3)}`;
  const rest = `export const token = () => '${token}';\r\n`;
  const project = makeProject({ ...buggyAdder, 'src/add.js': `export const add = (a, b) => a - b;\r\n${rest}` });
  const { exitCode, asked } = await runSmall(project, 'Fix the failing test.', [
    change('src/add.js', 'export const add = (a, b) => a * b;'),
    change('src/add.js', 'export const add = (a, b) => a + b;'),
    'finish: Add.',
  ]);
  expect(exitCode).toBe(0);
  expect(asked[0]).toEqual([
    expect.stringMatching(/^test\/add.test.js\n.*\nsrc\/add.js\n.*a - b.*-1 == 5.*The task: Fix/s),
    expect.stringContaining('("change: " ("src/add.js") block)'),
  ]);
  expect(asked[1][0]).toMatch(/a \* b.*6 == 5/s);
  expect(asked[1][0]).not.toContain('a - b');
  expect(asked[2][0]).toContain('+export const add = (a, b) => a + b;');
  expect(asked[2][1]).toContain('("finish: " summary)');
  expect(JSON.stringify(asked)).not.toContain(token);
  await project.belay(['apply']);
  expect(project.read('src/add.js')).toBe(`export const add = (a, b) => a + b;\r\n${rest}`);
});

test('an old failure that the task is not about forces nothing, and a long file is shown in part', async () => {
  const filler = Array.from({ length: 200 }, (_, n) => `export const filler${n} = ${n};\n`).join('');
  const project = makeProject({ ...buggyAdder, 'src/long.js': `${filler}export function sayHi() {\n  return 1;\n}\n` });
  const { asked } = await runSmall(project, 'Explain sayHi in a comment.', ['shell: echo $((6 * 7))', 'blocked: No.']);
  expect(asked[0][0]).toMatch(/^src\/long.js\n```\nexport function sayHi\(\) {\n {2}return 1;\n}\n```\n\nThe task/);
  expect(asked[0][1]).toContain('"shell: "');
  expect(asked[1][0]).toContain('which gave:\n42');
});

test('a small model is not made to change a protected file', async () => {
  const project = makeProject({ ...buggyAdder, '.agentrc': '{"protect": ["src/add.js"]}' });
  const { asked } = await runSmall(project, 'Fix the failing test.', ['blocked: It is protected.']);
  expect(asked[0][1]).toContain('"blocked: "');
});
