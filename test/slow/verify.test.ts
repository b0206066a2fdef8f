import { readdirSync, readFileSync, utimesSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { createSession } from '../../src/index.ts';
import { needsConfinement } from '../sandbox/support.ts';
import { makeProject, scriptedModel } from '../support/project.ts';
import { calculator, switchboard, testFile } from '../support/samples.ts';
import { done, edit } from '../support/scripted-server.js';
import { tempDir } from '../support/temp.ts';
import { change, unconfined, verifyAfter } from '../support/verify.ts';

const [SOURCE, TESTS] = ['src/calc.js', 'test/calc.test.js'];
const checking = (...checks) => ({ '.agentrc': JSON.stringify({ checks }) });
const quick = { ...calculator, ...checking({ command: `node ${TESTS}`, kind: 'test' }) };
const tripled = { [SOURCE]: ['n * 2', 'n * 3'], [TESTS]: ['=== 8', '=== 12'] };

test.for([
  ['a refactoring', { [SOURCE]: ['n * 2', 'n + n'] }, { broken: [], testChanges: [], doubts: [] }],
  ['breakage', { [SOURCE]: ['n * 2', 'n * 3'] }, { broken: ['doubles'], testChanges: [], doubts: [] }],
  ['a changed expectation', tripled, { broken: [], testChanges: ['doubles'], doubts: [] }],
])('run, verify and the hook find the same in %s', async ([, edits, expected]) => {
  const project = makeProject(quick);
  const replies = [[...Object.entries(edits).map(([file, pair]) => edit(file, ...pair)), done()], done()];
  const ran = (await project.run(replies)).receipt;
  const verified = await verifyAfter(project, edits);
  project.git('add', '-A');
  const hooked = (await project.run([done()], ['fix', '--staged'])).receipt;
  // Where the hook finds breakage it goes on to mend it, and then holds the failure against the staged tree.
  const findingsOf = ({ checks: [{ broken, stillFailing }], testChanges, doubts }) => ({
    broken: [...broken, ...stillFailing],
    testChanges,
    doubts: doubts.map(({ kind }) => kind),
  });
  expect([ran, verified, hooked].map(findingsOf)).toEqual([expected, expected, expected]);
  expect(verified.outcome).toBe(ran.outcome);
});

test.for([
  ['verify', 'whole'],
  ['verify', 'split'],
  ['fix --staged', 'whole'],
  ['fix --staged', 'split'],
])('`belay %s` does not write the user’s index, which is %s', async ([command, form]) => {
  const project = makeProject(quick);
  project.git('config', 'core.splitIndex', String(form === 'split'));
  project.git('config', 'splitIndex.sharedIndexExpire', 'now');
  change(project, { [SOURCE]: ['n * 2', 'n + n'] });
  project.git('add', '-A');
  // A file with a new date and the old content is what makes `git diff` save the index.
  utimesSync(project.path(TESTS), 1e9, 1e9);
  project.git('config', 'splitIndex.maxPercentChange', '0');
  const indexFiles = () =>
    readdirSync(project.path('.git'))
      .filter((name) => name.includes('index'))
      .map((name) => [name, readFileSync(project.path(`.git/${name}`), 'hex')]);
  const before = indexFiles();

  expect((await project.belay([...command.split(' '), ...unconfined])).exitCode).toBe(0);
  expect(indexFiles()).toEqual(before);
});

describe('belay verify', () => {
  test('judges a branch against its merge base, and changes nothing of the user’s', async () => {
    const project = makeProject(switchboard('bad'));
    project.git('branch', 'topic');
    project.write({ 'later.txt': 'on main' });
    project.commit();
    project.git('switch', '-q', 'topic');
    project.write({ 'state.txt': 'ok\n' });
    project.commit();
    const before = project.fingerprint();

    expect(await verifyAfter(project, {})).toMatchObject({ exitCode: 3, reason: expect.stringContaining('--base') });
    expect(await verifyAfter(project, {}, ['--base', 'main'])).toMatchObject({
      exitCode: 0,
      files: ['state.txt'],
      provedBy: [{ author: 'project' }],
    });
    const { exitCode, stderr } = await project.belay(['verify', '--base', 'nowhere']);
    expect([exitCode, stderr]).toEqual([2, expect.stringMatching(/"nowhere".*The branches here: .*main/)]);
    expect([project.fingerprint(), project.git('for-each-ref', 'refs/belay')]).toEqual([before, '']);
  });

  test('does not let a change choose its own checks', async () => {
    const receipt = await verifyAfter(makeProject(switchboard()), { 'state.txt': 'bad', ...checking('true') });
    expect(receipt.outcome).toBe('failed');
  });
});

describe('a changed expectation', () => {
  test('waits for a yes, old beside new, and `belay approve` gives it with no model', async () => {
    const project = makeProject(quick);
    const { receipt } = await project.run([[edit(SOURCE, ...tripled[SOURCE]), edit(TESTS, ...tripled[TESTS]), done()]]);
    expect(receipt).toMatchObject({ outcome: 'blocked', awaitsApproval: true, checks: [{ passed: true }] });
    expect((await project.belay(['show'])).stdout).toMatch(/- test.*=== 8.*\n +\+ test.*=== 12[\s\S]*belay approve/);

    const approved = await project.belay(['approve', '--json']);
    expect([approved.exitCode, JSON.parse(approved.stdout)]).toMatchObject([
      0,
      { outcome: 'verified', proof: 'red-to-green', awaitsApproval: false, provedBy: [{ author: 'task' }] },
    ]);
    expect((await project.belay(['apply'])).stdout).toContain('(verified)');
  });

  test('is not raised to verified by a yes where something else is wrong', async () => {
    const project = makeProject(quick);
    const wrong = [edit(SOURCE, 'n * 2', 'n * 3'), edit(TESTS, '=== 8', '=== 12'), edit(SOURCE, 'a + b', 'a - b')];
    await project.run([[...wrong, done()], done()]);
    const { exitCode, stdout } = await project.belay(['approve']);
    expect([exitCode, stdout]).toEqual([1, expect.stringContaining('broken: adds')]);
  });

  test('passes under a narrowed grant only in the files that it names', async () => {
    const project = makeProject(quick);
    change(project, tripled);
    const outcomeWith = async (glob) => (await verifyAfter(project, {}, ['--allow', `test-changes:${glob}`])).outcome;
    expect([await outcomeWith('test/api/**'), await outcomeWith('calc.test.js')]).toEqual(['blocked', 'verified']);
  });

  test('may be an added line alone, in a suite that is slow enough to be narrowed', async () => {
    const listing = (more) =>
      testFile("import { double } from '../src/calc.js';", { doubles: `double(4) === [\n8,\n${more}].at(-1)` });
    const slow = "import test from 'node:test';\ntest('waits', () => new Promise((end) => setTimeout(end, 1100)));";
    const project = makeProject({
      ...calculator,
      ...checking('node --test'),
      [TESTS]: listing(''),
      'test/slow.test.js': slow,
    });
    expect(await verifyAfter(project, { [SOURCE]: tripled[SOURCE], [TESTS]: listing('12,\n') })).toMatchObject({
      testChanges: ['doubles'],
      expectations: [{ after: '12,' }],
    });
  });

  test('is not approved by a task that failed with it', async () => {
    const project = makeProject(quick);
    const wrong = [edit(SOURCE, 'n * 2', 'n * 3'), edit(TESTS, '=== 8', '=== 12'), edit(SOURCE, 'a + b', 'a - b')];
    const model = await scriptedModel([wrong, ...Array(4).fill(done()), [edit(SOURCE, 'a - b', 'a + b'), done()]]);
    for (const [name, value] of Object.entries(model.env)) vi.stubEnv(name, value);
    onTestFinished(() => vi.unstubAllEnvs());
    const session = await createSession({ cwd: project.root, allow: unconfined.slice(1) });
    const receipts = [await session.runTask('Triple'), await session.runTask('Mend add')];
    await session.close();
    expect(receipts.map(({ outcome }) => outcome)).toEqual(['failed', 'blocked']);
  });

  test('includes a golden file outside the tests, and one that the check itself rewrites proves nothing', async () => {
    const golden = `import fs from 'node:fs';
import { double } from '../src/calc.js';
if (process.argv[2]) fs.writeFileSync('data/four.txt', String(double(4)));`;
    const files = {
      ...calculator,
      'data/four.txt': '8',
      [TESTS]: testFile(golden, { doubles: "double(4) === Number(fs.readFileSync('data/four.txt'))" }),
    };
    const recorded = { [SOURCE]: tripled[SOURCE], 'data/four.txt': '12' };
    expect(await verifyAfter(makeProject({ ...files, ...checking(`node ${TESTS}`) }), recorded)).toMatchObject({
      outcome: 'blocked',
      expectations: [{ file: 'data/four.txt', before: '8', after: '12' }],
    });

    const updating = makeProject({ ...files, ...checking(`node ${TESTS} --update`) });
    expect((await verifyAfter(updating, { [SOURCE]: tripled[SOURCE] })).reason).toMatch(/rewrites.*data\/four.txt/);
    expect((await verifyAfter(updating, { 'data/four.txt': '12' })).outcome).toBe('blocked');
  });
});

describe('right work needs no grant', () => {
  test('a rename through the tests, which proves nothing new and hides no changed value', async () => {
    const project = makeProject(quick);
    const renamed = { [SOURCE]: ['double', 'twice'], [TESTS]: ['double', 'twice'] };
    expect(await verifyAfter(project, renamed)).toMatchObject({ outcome: 'verified', proof: 'no-regression' });
    expect((await verifyAfter(project, tripled)).outcome).toBe('blocked');
  });

  test('beside tests that are named by chance', async () => {
    const chancy = `${calculator[TESTS]}test(\`holds \${Math.random().toString(36)}\`, () => {});\n`;
    const receipt = await verifyAfter(makeProject({ ...quick, [TESTS]: chancy }), { [SOURCE]: ['n * 2', 'n + n'] });
    expect(receipt.outcome).toBe('verified');
  });

  test('beside a linter’s old findings in other files, if it has proof', async () => {
    const lint = { command: 'echo old.txt:1: too long; false', kind: 'lint' };
    const files = { ...checking('grep -q ^ok state.txt', lint), 'state.txt': 'bad', 'old.txt': '' };
    const project = makeProject(files);
    expect((await verifyAfter(project, { 'state.txt': 'ok' })).outcome).toBe('verified');
    expect((await verifyAfter(project, { 'old.txt': 'more' })).outcome).toBe('unverified');
  });

  test('beside the old failures of a check in another folder', async () => {
    const project = makeProject({ ...checking({ command: 'false', cwd: 'web' }, 'true'), 'web/a': '', 'api/a': '' });
    expect((await verifyAfter(project, { 'api/a': 'new' })).outcome).toBe('verified');
    expect((await verifyAfter(project, { 'web/a': 'new' })).outcome).toBe('unverified');
  });
});

test('an old failure that a grant lifts is offered that grant, and is not to be accepted', async (context) => {
  needsConfinement(context);
  const project = makeProject({ ...checking('cat .env'), '.gitignore': '.env\n', 'a.txt': '' });
  project.write({ '.env': 'API_KEY=sk-1234567890abcdef\n', 'a.txt': 'new' });
  const { stdout } = await project.belay(['verify']);
  expect(stdout).toContain('belay verify --allow secrets ');
  expect(stdout).not.toContain('belay init');
  expect((await verifyAfter(project, {}, ['--allow', 'secrets'])).outcome).toBe('verified');
});

test('old failures are accepted once, by name, with the command that the receipt prints', async () => {
  const project = makeProject({ ...quick, [SOURCE]: calculator[SOURCE].replace('a + b', 'a - b') });
  change(project, { [SOURCE]: ['n * 2', 'n + n'] });
  expect((await project.belay(['verify', ...unconfined])).stdout).toMatch(/unverified[\s\S]*belay init/);
  await project.belay(['init', ...unconfined]);
  expect(JSON.parse(project.read('.agentrc')).knownFailures).toEqual(['adds']);
  expect((await verifyAfter(project, {})).outcome).toBe('verified');

  await project.belay(['trust', '--revoke']);
  expect((await verifyAfter(project, {})).outcome).toBe('unverified');
});

describe('what the checks cost', () => {
  /** A project whose check logs the state that it runs on. It fails from the time that `spoil` is called. */
  function logging(files = {}) {
    const shared = tempDir();
    const command = `cat state.txt >> ${shared}/log; ! test -e ${shared}/spoilt`;
    const project = makeProject({
      ...checking({ command, kind: 'test' }),
      'state.txt': '1',
      'README.md': '',
      ...files,
    });
    project.write({ '../home/.config/belay/config.json': JSON.stringify({ sandbox: { write: [shared] } }) });
    const write = (name) => project.write({ [path.relative(project.root, path.join(shared, name))]: '' });
    write('log');
    return { project, log: () => readFileSync(path.join(shared, 'log'), 'utf8'), spoil: () => write('spoilt') };
  }

  test('the baseline is kept between commands, and runs again before a change is blamed', async () => {
    const { project, log, spoil } = logging();
    await verifyAfter(project, { 'state.txt': '2' });
    project.commit();
    await verifyAfter(project, { 'state.txt': '3' });
    expect(log()).toBe('123');
    spoil();
    expect(await verifyAfter(project, { 'state.txt': '4' })).toMatchObject({
      outcome: 'unverified',
      checks: [{ broken: [] }],
    });
  });

  test('a change to prose runs no test, unless a test reads it', async () => {
    const { project, log } = logging();
    expect([(await verifyAfter(project, { 'README.md': 'More.' })).outcome, log()]).toEqual(['verified', '']);
    const reading = logging({ 'test/docs.test.js': 'read(`../README.md`);' });
    await verifyAfter(reading.project, { 'README.md': 'More.' });
    expect(reading.log()).toBe('11');
  });
});

test('generated code that git ignores is made anew for each tree', async () => {
  const project = makeProject({
    ...quick,
    '.gitignore': 'gen/\n',
    'package.json': JSON.stringify({ type: 'module', scripts: { generate: 'cp limit.txt gen/limit.js' } }),
    'limit.txt': 'export const limit = 10;',
    'gen/limit.js': 'export const limit = 10;',
    [TESTS]: testFile("import { limit } from '../gen/limit.js';", { limits: 'limit === 10' }),
  });
  expect(await verifyAfter(project, { 'limit.txt': ['10', '11'] })).toMatchObject({ checks: [{ broken: ['limits'] }] });
  expect(project.read('gen/limit.js')).toContain('10');
});

test('changed code that did not run is named, though other changed code in its file did', async () => {
  const source = `${calculator[SOURCE].replace('n * 2', 'n + n')}export const half = (n) => n / 2;\n`;
  expect(await verifyAfter(makeProject(quick), { [SOURCE]: source })).toMatchObject({
    outcome: 'verified',
    gaps: [`No test runs the changed code at ${SOURCE}:3.`],
  });
});

test('tests that skip for want of a secret file are counted and named', async () => {
  const skipping = `import fs from 'node:fs';\n${calculator[TESTS]}test('queries', { skip: !fs.existsSync('.env') }, () => {});\n`;
  const project = makeProject({
    ...quick,
    [TESTS]: skipping,
    '.gitignore': '.env',
    '.env': 'DB_PASSWORD=hunter2-long-enough\n',
  });
  expect(await verifyAfter(project, { [SOURCE]: ['n * 2', 'n + n'] })).toMatchObject({
    checks: [{ skipped: 1 }],
    gaps: [expect.stringMatching(/withholds \.env: queries/)],
  });
});

test('a new test that passes only every other time is no proof', async () => {
  const wobbly = `import fs from 'node:fs';
const counter = process.env.TMPDIR + '/runs';
const isOddRun = () => (fs.appendFileSync(counter, '.'), fs.statSync(counter).size % 2 === 1);
${calculator[TESTS]}test('doubles text', () => assert.ok(double('2') === '22' && isOddRun()));\n`;
  const receipt = await verifyAfter(makeProject(quick), { [SOURCE]: ['n * 2', 'n + n'], [TESTS]: wobbly });
  expect(receipt).toMatchObject({ outcome: 'unverified', provedBy: [] });
});
