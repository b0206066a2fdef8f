import { expect, test } from 'vitest';
import { compare, filesNotRun } from '../../src/checks/compare.ts';
import { judge, observe } from '../support/reach.ts';

const commonjs = {
  'src/add.js': 'exports.add = (a, b) => a + b;\n',
  'src/idle.js': 'exports.idle = () => {};\n',
};
const modules = {
  'src/add.mjs': 'export const add = (a, b) => a + b;\n',
  'src/idle.mjs': 'export function idle() {}\n',
};
const body = `it('adds', () => {
  assert.equal(add(2, 3), 5);
  assert.equal(typeof idle, 'function');
});`;
const requiring = `const assert = require('node:assert');
const { add } = require('../src/add.js');
const { idle } = require('../src/idle.js');
${body}`;
const importing = (runner) => `import assert from 'node:assert';
import { it } from '${runner}';
import { add } from '../src/add.mjs';
import { idle } from '../src/idle.mjs';
${body}`;

test.each([
  ['node --test', modules, { 'test/a.test.mjs': importing('node:test') }],
  ['node_modules/.bin/vitest run', modules, { 'test/a.test.mjs': importing('vitest') }],
  ['node_modules/.bin/mocha', commonjs, { 'test/a.js': requiring }],
  ['node_modules/.bin/jest', commonjs, { 'test/a.test.js': requiring, 'package.json': '{}' }],
])('%s shows that a called function ran, and a loaded one did not', async (command, sources, tests) => {
  const [called, loaded] = Object.keys(sources);
  expect(await observe({ ...sources, ...tests }, command)).toEqual({
    status: 'passed',
    [called]: true,
    [loaded]: false,
  });
});

const nodeTest = (code) =>
  `const assert = require('node:assert');\nrequire('node:test')('works', () => { ${code} });\n`;

test.each([
  {
    title: 'a child process counts',
    code: `require('node:child_process').execFileSync('node', ['-e', "require('./src/add.js').add()"])`,
    seen: { 'src/add.js': true, 'src/idle.js': false },
  },
  {
    title: 'a test that reads the source gets the real text',
    code: `assert.equal(require('node:fs').readFileSync(require.resolve('../src/add.js')).length, 31)`,
  },
  {
    title: 'a test that a probe disturbs is run without',
    code: `assert.equal(String(require('../src/add.js').add), '(a, b) => a + b')`,
  },
  {
    title: "the project's own coverage is left alone",
    code: `require('../src/add.js').add()`,
    flag: '--experimental-test-coverage',
  },
])('$title', async ({ code, seen, flag = '' }) => {
  const files = { ...commonjs, 'test/a.test.js': nodeTest(code) };
  expect(await observe(files, `node --test ${flag}`)).toEqual({ status: 'passed', ...seen });
});

const base = {
  ...commonjs,
  'package.json': '{ "scripts": { "test": "node --test" } }',
  'test/add.test.js': nodeTest("assert.equal(require('../src/add.js').add(2, 3), 5)"),
};
const reached = { 'src/add.js': 'exports.add = (a, b) => b + a;\n' };
const unreached = { 'src/idle.js': 'exports.idle = () => 1;\n' };
const built = {
  ...base,
  '.gitignore': 'node_modules\ndist\n',
  'package.json': '{ "scripts": { "test": "cp -r src dist && node --test" } }',
  'test/add.test.js': base['test/add.test.js'].replace('src', 'dist'),
};
const NO_TEST = /^unverified: No test runs the changed code in src\/idle\.js\.$/;

test.each([
  ['no changed code runs', base, unreached, NO_TEST],
  ['some changed code runs', base, { ...reached, ...unreached }, /^verified/],
  ['the code runs from a build', built, reached, /^verified/],
  ['the build runs none of it', built, unreached, NO_TEST],
  [
    'a test reads a comment',
    base,
    {
      'src/idle.js': `// Works.\n${commonjs['src/idle.js']}`,
      'test/idle.test.js': nodeTest("assert.match(require('node:fs').readFileSync('src/idle.js', 'utf8'), /Works/)"),
    },
    /^unverified: Only comments or layout changed in src\/idle\.js/,
  ],
])('the verdict when %s', async (_title, files, change, verdict) => {
  expect(await judge(files, change)).toMatch(verdict);
});

test.each([
  ['was seen not to run', { executed: { 'a.js': { probed: [0], ran: [] } } }, ['a.js']],
  ['ran', { executed: { 'a.js': { probed: [0], ran: [0] } } }, []],
  ['had no probe', { executed: {} }, []],
  ['was left out of a narrow run', { executed: { 'a.js': { probed: [0], ran: [] } }, partial: true }, []],
])('after a step, changed code that %s', (_title, seen, named) => {
  const observed = { run: { status: 'passed', findings: [], ...seen }, repeats: [] };
  const result = compare({ command: 'npm test', kind: 'test', origin: 'detected' }, observed, observed);
  expect(filesNotRun([result])).toEqual(named);
});
