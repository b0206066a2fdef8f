import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import Ajv from 'ajv';
import { execa, execaNode } from 'execa';
import fc from 'fast-check';
import { parse as parseJsonc } from 'jsonc-parser';
import { marked } from 'marked';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { receiptOfVerdict } from '../../src/app/verdict-receipt.ts';
import { excerptOfLog } from '../../src/frontends/cli/job-log.ts';
import { markdownOf } from '../../src/report/markdown.ts';
import { canConfine, needs } from '../support/programs.ts';
import { buggyAdder, makeProject, scriptedModel } from '../support/project.ts';
import { switchboard } from '../support/samples.ts';
import { call, done, edit, shell } from '../support/scripted-server.js';
import { tempDir } from '../support/temp.ts';

const schemaOf = (name, folder = 'schema') =>
  JSON.parse(readFileSync(path.join(folder, `${name}.schema.json`), 'utf8'));
const validator = (name) => new Ajv({ strict: false, validateFormats: false }).compile(schemaOf(name));
const grants = canConfine ? [] : ['--allow', 'unconfined'];
const mend = edit('state.txt', 'bad', 'ok');

function onGitHub() {
  const dir = tempDir();
  const env = { GITHUB_ACTIONS: 'true', GITHUB_OUTPUT: `${dir}/output`, GITHUB_STEP_SUMMARY: `${dir}/summary` };
  return { env, dir, read: (name) => readFileSync(path.join(dir, name), 'utf8') };
}

test('the published schemas are current; `npm run schema` renews them', async () => {
  const fresh = tempDir();
  await execaNode('scripts/schema.js', [fresh]);
  for (const name of ['events', 'agentrc']) expect(schemaOf(name)).toEqual(schemaOf(name, fresh));
  expect(validator('agentrc')(parseJsonc(readFileSync('.agentrc.example', 'utf8')))).toBe(true);
  expect(validator('agentrc')({ cheks: [] })).toBe(false);
});

test('a fix from a log leaves a patch, a summary and a branch, and its events fit the schema', async () => {
  const project = makeProject(switchboard('bad'));
  const { env, dir, read } = onGitHub();
  writeFileSync(`${dir}/job.log`, '\ufefftest\tRun\t2026-01-02T03:04:05.6Z \x1b[31mError: the state is bad\x1b[0m\r\n');
  const files = ['--log', `${dir}/job.log`, '--patch', `${dir}/fix.patch`, '--summary', `${dir}/pr.md`];
  const replies = [[call('plan', { steps: ['Mend'] }), shell('git push')], mend, done('Mend the state.')];
  const run = await project.run(replies, ['fix', '--branch', 'mended', ...files], { env });

  expect(run.exitCode).toBe(0);
  expect(run.told[0]).toContain('\n| Error: the state is bad');
  expect(read('pr.md')).toMatch(/^## Belay: verified \(red-to-green\)[\s\S]*> Mend the state[\s\S]*- state.txt/);
  expect(read('summary')).toContain(read('pr.md'));
  expect(read('output')).toMatch(/^outcome=verified\n[\s\S]*changed=true\nbranch=mended\n$/);
  project.git('apply', `${dir}/fix.patch`);
  expect(project.git('diff', 'mended')).toBe('');

  const staged = await project.run([], ['fix', '--staged']);
  const isEvent = validator('events');
  for (const event of [...run.events, ...staged.events]) expect(isEvent(event), JSON.stringify(event)).toBe(true);
  expect(isEvent({ ...run.receipt, outcome: 'fine' })).toBe(false);
});

test('a logged failure that does not happen here is said to be so, with no model', async () => {
  const project = makeProject(switchboard());
  const { exitCode, stdout } = await project.belay(['fix', '--log', '-'], { input: 'FAIL the state\n' });
  expect(exitCode).toBe(3);
  expect(stdout).toContain('Could not reproduce the failure');

  const wrong = await project.belay(['fix', '--patch', 'no/such/fix.patch']);
  expect([wrong.exitCode, wrong.stderr]).toEqual([2, expect.stringContaining('--patch cannot write')]);
});

test('a long log gives its first error and the end of the failed step; a bad one gives the remedy', async () => {
  const file = path.join(tempDir(), 'job.log');
  const noise = '2026-01-02T03:04:05.678Z 01O still going\n'.repeat(20_000);
  const end = '[Belay] last words\n##[error]Process completed with exit code 1.\nPost job cleanup.\n';
  writeFileSync(file, `${noise}TypeError: x is no function\n${noise}${end}`);
  const excerpt = await excerptOfLog(file);
  expect(excerpt).toMatch(/^\| still going\n[\s\S]*TypeError[\s\S]*\n\| \[Belay\] last words$/);
  expect(excerpt.length).toBeLessThan(4000);

  await expect(excerptOfLog(`${file}.gone`)).rejects.toThrow('There is no file');
  writeFileSync(file, '\ufeffError: café\r\n', 'utf16le');
  expect(await excerptOfLog(file)).toBe('| Error: café');
  writeFileSync(file, 'PK\x03\x04\0\0');
  await expect(excerptOfLog(file)).rejects.toThrow('zipped');
  writeFileSync(file, '\n');
  await expect(excerptOfLog(file)).rejects.toThrow('is empty');
});

test('TERM stops a run cleanly, with a receipt and the work so far', async () => {
  const project = makeProject(switchboard('bad'));
  const { env, dir, read } = onGitHub();
  const model = await scriptedModel([mend, () => void belay.kill('SIGTERM')]);
  const belay = project.belay(['fix', '--json', '--patch', `${dir}/fix.patch`, ...grants], {
    env: { ...env, ...model.env },
  });
  const { exitCode, stdout } = await belay;

  expect(exitCode).toBe(130);
  expect(JSON.parse(stdout.split('\n').at(-1))).toMatchObject({ type: 'result', outcome: 'interrupted' });
  expect(read('fix.patch')).toContain('+ok');
  expect(read('output')).toContain('outcome=interrupted');
});

test('text from the model or a test makes no workflow command, and sets no output', async () => {
  const text =
    'Error\n::warning::sample\r::warning::sample\n  ::warning::sample ##[warning]sample %0A\noutcome=verified';
  const project = makeProject({ '.agentrc': '{"checks": ["cat said.txt; false"]}', 'said.txt': text });
  const { env, read } = onGitHub();
  const replies = [
    [call('plan', { steps: [text] }), shell('cat said.txt')],
    call('finish', { status: 'blocked', summary: text }),
  ];
  const model = await scriptedModel(replies);
  const { all } = await project.belay(['fix', ...grants], { env: { ...env, ...model.env } });

  const commands = all.split(/[\r\n]/).filter((line) => /^\s*::|##\[/.test(line));
  expect(commands.map((line) => /^::error title=(Belay%3A blocked|cat said.txt; false)::/.test(line))).toEqual([
    true,
    true,
  ]);
  expect(all).not.toContain('##[');
  expect(commands[1]).toContain('%250A');
  expect(read('output').match(/^outcome=.*/gm)).toEqual(['outcome=blocked']);
});

test('outside text stays text in Markdown: no tag, link, mention, issue reference or quick action', () => {
  const pieces = [
    '<b>',
    '[a](b)',
    '![',
    '```',
    '`',
    '\n',
    '\n\n',
    '# ',
    '@me',
    '#1',
    '/merge',
    'http://a.b',
    'www.a.b',
    '\\',
    '**',
    '- ',
    '===',
    ' ',
    'a',
  ];
  const texts = fc.array(fc.constantFrom(...pieces), { maxLength: 12 }).map((parts) => `a${parts.join('')}`);
  const property = fc.property(texts, (text) => {
    const check = {
      command: text,
      passed: false,
      status: 'failed',
      tests: 1,
      failures: [{ name: 'a', message: text }],
    };
    const lists = { fixed: [], broken: [text], stillFailing: [], flaky: [], newFailing: [], notReached: [] };
    const outside = { reason: text, summary: `b${text}`, files: [text], checks: [{ ...check, ...lists }] };
    const html = marked.parse(
      markdownOf({
        ...receiptOfVerdict({ outcome: 'failed' }, { secrets: { redactor: { redact: String } } }),
        ...outside,
      }),
    );
    const rendered = html.replace(/<pre>[\s\S]*?<\/pre>/g, '').replace(/&#\d+;/g, '');
    expect(rendered).not.toMatch(/<(?!\/?(h2|h3|p|ul|li|blockquote|sub)>)|@me|#1|^\/merge|>\/merge/m);
    expect(rendered.match(/<(h2|h3|li)>/g)).toHaveLength(6);
  });
  fc.assert(property, { seed: 6, numRuns: 100 });
});

const action = parse(readFileSync('action.yml', 'utf8'));

/** Runs the action's steps as a runner does: inputs fill in `env`, and each script goes to bash. */
async function runAction(given, { cwd, env }) {
  const temp = tempDir();
  const runner = {
    GITHUB_ACTIONS: 'true',
    GITHUB_ACTION_PATH: path.resolve(),
    RUNNER_TEMP: temp,
    GITHUB_OUTPUT: `${temp}/output`,
  };
  const fill = (text) =>
    text.replace(/\${{ inputs\.(\S+) }}/, (_, name) => given[name] ?? action.inputs[name].default ?? '');
  for (const step of action.runs.steps) {
    const inputs = Object.fromEntries(Object.entries(step.env ?? {}).map(([name, text]) => [name, fill(text)]));
    await execa('bash', ['-eo', 'pipefail', '-c', step.run], { cwd, env: { ...env, ...runner, ...inputs } });
  }
  const lines = readFileSync(runner.GITHUB_OUTPUT, 'utf8').trim().split('\n');
  return Object.fromEntries(lines.map((line) => line.split(/=(.*)/)));
}

test('the action works in a shallow, detached clone with no git identity, and its inputs stay data', async (context) => {
  needs(context, 'bwrap');
  const origin = makeProject(switchboard('bad'));
  origin.commit('Second');
  origin.git('clone', '-q', '--depth=1', `file://${origin.root}`, '../clone');
  const inClone = (...args) => origin.git('-C', '../clone', ...args);
  inClone('switch', '-q', '--detach');
  const cwd = origin.path('../clone');
  const model = await scriptedModel([edit('state.txt', 'bad', 'ok'), done('Mend the state.')]);

  const task = '--mend it; $(touch made) `touch made` "now"';
  const inputs = {
    task,
    branch: 'belay/fix',
    checks: 'grep -q ^ok state.txt\r\n\ntest "a b" = \'a b\'\n',
    'require-proof': 'true',
  };
  const outputs = await runAction(inputs, { cwd, env: { ...model.env, HOME: origin.home } });

  expect(Object.keys(outputs).sort()).toEqual(Object.keys(action.outputs).sort());
  expect(outputs).toMatchObject({ outcome: 'verified', proof: 'red-to-green', changed: 'true', branch: 'belay/fix' });
  expect(model.requests[0].messages.at(-1).content).toContain(task);
  expect(existsSync(path.join(cwd, 'made'))).toBe(false);
  expect(readFileSync(outputs.summary, 'utf8')).toContain(`test "a b" = 'a b' passes`);
  expect(readFileSync(outputs.patch, 'utf8')).toContain('+ok');
  expect(inClone('show', '--format=%s', 'belay/fix')).toMatch(/^Mend the state[\s\S]*\+ok/);
  inClone('push', '-q', 'origin', 'belay/fix');
  expect(origin.git('show', 'belay/fix:state.txt')).toBe('ok');
});

test('the action judges a pull request in a shallow clone, and names the remedy if that lacks the base', async (context) => {
  needs(context, 'bwrap');
  const origin = makeProject(buggyAdder);
  origin.git('switch', '-qc', 'topic');
  origin.write({ 'src/add.js': 'export const add = (a, b) => a + b;\n' });
  origin.commit('Mend');
  origin.git('switch', '-q', 'main');
  origin.write({ 'later.js': '// The target branch has moved on.\n' });
  origin.commit('Later');
  origin.git('merge', '-q', '--no-edit', 'topic');
  origin.git('clone', '-q', '--depth=1', `file://${origin.root}`, '../clone');
  const { env, read } = onGitHub();
  const job = {
    cwd: origin.path('../clone'),
    env: { ...env, HOME: origin.home, GITHUB_REF: 'refs/pull/7/merge', GITHUB_SHA: origin.git('rev-parse', 'HEAD') },
  };

  await expect(runAction({ command: 'verify' }, job)).rejects.toThrow('fetch-depth: 2');
  await expect(runAction({ command: 'verify', base: 'origin/next' }, job)).rejects.toThrow('fetch-depth: 0');
  origin.git('-C', '../clone', 'fetch', '-q', '--depth=2');
  const outputs = await runAction({ command: 'verify' }, job);
  expect(outputs).toMatchObject({ outcome: 'verified', proof: 'red-to-green', changed: 'true', run: '' });
  expect(read('summary')).toContain(readFileSync(outputs.summary, 'utf8'));
  expect(read('summary')).toContain('src/add.js');
  expect(read('summary')).not.toContain('later.js');
  await expect(runAction({ command: 'verify', base: 'HEAD' }, job)).rejects.toMatchObject({ exitCode: 3 });
});

test.for([
  [{ command: 'undo' }, 'must be run, fix or verify'],
  [{ command: 'run' }, 'needs the input task'],
  [{ command: 'fix', task: 'Task' }, 'takes no task'],
  [{ task: 'Task', log: 'job.log' }, 'not both'],
  [{ base: 'main' }, 'needs command: verify'],
])('the action refuses the inputs %j', async ([inputs, remedy], context) => {
  needs(context, 'bwrap');
  const refusal = { exitCode: 2, stderr: expect.stringContaining(remedy) };
  await expect(runAction(inputs, { cwd: tempDir() })).rejects.toMatchObject(refusal);
});

test('the recipe for pull requests gives a fork no secret, and no token that can write', () => {
  const text = readFileSync('recipes/github/verify-pull-request.yml', 'utf8');
  const { on, permissions, jobs } = parse(text);
  expect([Object.keys(on), permissions]).toEqual([['pull_request'], { contents: 'read' }]);
  expect(jobs.verify.steps[0].with).toEqual({ 'fetch-depth': 2, 'persist-credentials': false });
  expect(JSON.stringify(jobs)).not.toMatch(/secrets|token|trust|permissions/);
});

test('no script of the action or of a recipe has anything interpolated, and every input is used', () => {
  const recipes = readdirSync('recipes/github').map((name) => parse(readFileSync(`recipes/github/${name}`, 'utf8')));
  const steps = [action.runs, ...recipes.flatMap(({ jobs }) => Object.values(jobs))].flatMap((job) => job.steps);
  expect(steps.filter(({ run }) => run?.includes('${{'))).toEqual([]);
  for (const name of Object.keys(action.inputs)) expect(JSON.stringify(action.runs)).toContain(`inputs.${name} `);
  const script = readFileSync('scripts/action-run.sh', 'utf8');
  for (const name of Object.keys(action.runs.steps.at(-1).env)) expect(script).toContain(name);
});

test('actionlint passes the recipes, against the action’s own inputs and outputs', async (context) => {
  needs(context, 'actionlint');
  const project = makeProject({ '.github/workflows/.keep': '' });
  cpSync('action.yml', project.path('action.yml'));
  for (const name of readdirSync('recipes/github')) {
    const recipe = readFileSync(`recipes/github/${name}`, 'utf8').replace('uses: OWNER/belay@VERSION', 'uses: ./');
    writeFileSync(project.path(`.github/workflows/${name}`), recipe);
  }
  expect(await execa('actionlint', { cwd: project.root, reject: false })).toMatchObject({ exitCode: 0, stdout: '' });
});
