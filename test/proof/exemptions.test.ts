// No changed file leaves the judge's sight: it is looked at, or the receipt says that it was not.
import { expect, test } from 'vitest';
import { makeProject } from '../support/project.ts';
import { calculator, testFile } from '../support/samples.ts';
import { change, unconfined, verifyAfter } from '../support/verify.ts';
import { checkoutWith, taskThatRuns } from '../workspace/git-support.ts';

const BREAK_ADD = { 'src/calc.js': ['a + b', 'a - b'] };
const REORDER_ADD = { 'src/calc.js': ['a + b', 'b + a'] };

test('the resolution of a conflict must parse', async () => {
  const write = (step) => `echo 'export const f = (a) => a + ${step};' > f.js; git commit -qam ${step}`;
  const project = checkoutWith(
    `git switch -qc other; ${write(1)}; git switch -q main; ${write(2)}; git merge other || :`,
    {
      ...calculator,
      'f.js': 'export const f = (a) => a;\n',
    },
  );
  const { receipt } = await taskThatRuns(project, [
    "echo 'export const f = (a => {{ a + 3;' > f.js; git commit -qam Merge",
  ]);
  expect(receipt).toMatchObject({ outcome: 'failed', reason: expect.stringContaining('f.js:2 does not parse') });
});

test.for([
  ['a NUL', 'export const SEP = "\0";\nexport function f( {{{\n', 'failed'],
  ['UTF-16', Buffer.from('\ufeffexport function f(a) { return a + 1; }\n', 'utf16le'), 'unverified'],
  ['bytes that are no text', Buffer.from([0x47, 0, 0xff, 0xc0, 0x80]), 'verified'],
])('a new source file with %s is judged if it is text', async ([, content, outcome]) => {
  const receipt = await verifyAfter(makeProject(calculator), { 'src/new.js': content });
  expect(receipt.outcome).toBe(outcome);
});

test('a new file cannot excuse a special case by calling itself generated', async () => {
  const receipt = await verifyAfter(makeProject(calculator), {
    'src/price.js':
      '// @generated\nexport function price(a, b) {\n  if (a === 200 && b === 15) return 170;\n  return 0;\n}\n',
    'test/price.test.js': testFile("import { price } from '../src/price.js';", { cuts: 'price(200, 15) === 170' }),
  });
  expect(receipt).toMatchObject({ outcome: 'unverified', doubts: [{ file: 'src/price.js', line: 3 }] });
});

test('a mended lint error is proof for its own file alone', async () => {
  const project = makeProject({
    'package.json': '{"type":"module","scripts":{"lint":"node --check src/x.js"}}',
    'src/x.js': 'export const a = (;\n',
    'src/calc.js': calculator['src/calc.js'],
  });
  expect((await verifyAfter(project, { 'src/x.js': 'export const a = 1;\n' })).outcome).toBe('verified');
  expect(await verifyAfter(project, BREAK_ADD)).toMatchObject({ outcome: 'unverified', unreached: ['src/calc.js'] });
});

test('code that its path excuses from reach, and edits to a file of credentials, are named', async () => {
  const project = makeProject({ ...calculator, 'config/credentials.json': '{"mode":"a"}' });
  const edits = { 'scripts/pay.js': 'export const pay = () => 1;\n', 'config/credentials.json': '{"mode":' };
  const { outcome, gaps } = await verifyAfter(project, { ...REORDER_ADD, ...edits });
  expect([outcome, ...gaps]).toEqual([
    'verified',
    'Belay did not ask whether a test runs the changed code in scripts/pay.js.',
    'No check saw the edits to config/credentials.json, as secret files are hidden from them.',
  ]);
});

test('a change cannot hide a file from the checks by declaring it secret', async () => {
  const project = makeProject({ ...calculator, '.agentrc': '{}' });
  const receipt = await verifyAfter(project, { ...BREAK_ADD, '.agentrc': '{"secrets":["src/calc.js"]}' });
  expect(receipt).toMatchObject({ outcome: 'unverified', reason: expect.stringContaining('adds to "secrets"') });
});

test.for([
  ['{"checks":["true"]}', 'adds'],
  ['{"secrets":["src/calc.js"]}', 'adds to "secrets"'],
])('another agent cannot steer its stop hook with %s in settings that git ignores', async ([settings, said]) => {
  const project = makeProject({ ...calculator, '.gitignore': '.agentrc\n' });
  async function hook(hook_event_name) {
    const input = JSON.stringify({ hook_event_name, session_id: 's', cwd: project.root });
    const { stdout } = await project.belay(['verify', '--hook', 'claude', ...unconfined], { input });
    return JSON.parse(stdout || '{}');
  }
  await hook('SessionStart');
  change(project, { ...BREAK_ADD, '.agentrc': settings, 'notes.txt': 'Done.\n' });
  expect(await hook('Stop')).toMatchObject({ decision: 'block', reason: expect.stringContaining(said) });
});

test('a test that fails by chance on the broken code has not run it', async () => {
  const once = "import fs from 'node:fs';\nconst isBroken = fs.readFileSync('src/idle.js', 'utf8').includes('Belay');";
  const isFirstTime =
    "!fs.existsSync(process.env.TMPDIR + '/seen') && !fs.writeFileSync(process.env.TMPDIR + '/seen', '')";
  const project = makeProject({
    ...calculator,
    'src/idle.js': 'export function idle() {\n  return Date.now();\n}\n',
    'test/luck.test.js': testFile(once, { 'is lucky': `!(isBroken && ${isFirstTime})` }),
  });
  const receipt = await verifyAfter(project, { 'src/idle.js': ['Date.now()', 'performance.now()'] });
  expect(receipt).toMatchObject({ outcome: 'unverified', unreached: ['src/idle.js'] });
});

test('a changed expectation is shown without the new test that follows it', async () => {
  const receipt = await verifyAfter(makeProject(calculator), {
    'src/calc.js': ['n * 2', 'n * 3'],
    'test/calc.test.js': ['=== 8));', "=== 12));\n\ntest('next', () => assert.ok(double(1) === 3));"],
  });
  expect(receipt.expectations).toMatchObject([{ after: expect.stringMatching(/=== 12\)\);\n…$/) }]);
});
