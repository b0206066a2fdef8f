import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import Ajv from 'ajv';
import { execaNode } from 'execa';
import fc from 'fast-check';
import { parse } from 'jsonc-parser';
import { marked } from 'marked';
import { expect, test } from 'vitest';
import { excerptOfLog } from '../../src/cli/job-log.ts';
import { receiptOfJudgement } from '../../src/report/commit.ts';
import { markdownOf } from '../../src/report/markdown.ts';
import { canConfine } from '../support/programs.ts';
import { makeProject, scriptedModel } from '../support/project.ts';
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
  expect(validator('agentrc')(parse(readFileSync('.agentrc.example', 'utf8')))).toBe(true);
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

  await expect(excerptOfLog(`${file}.gone`)).rejects.toThrow('Cannot read the log');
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
    const html = marked.parse(markdownOf({ ...receiptOfJudgement(), ...outside }));
    const rendered = html.replace(/<pre>[\s\S]*?<\/pre>/g, '').replace(/&#\d+;/g, '');
    expect(rendered).not.toMatch(/<(?!\/?(h2|h3|p|ul|li|blockquote|sub)>)|@me|#1|^\/merge|>\/merge/m);
    expect(rendered.match(/<(h2|h3|li)>/g)).toHaveLength(6);
  });
  fc.assert(property, { seed: 6, numRuns: 200 });
});
