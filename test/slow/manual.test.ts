// Every fenced block of the manual is tried here. One of a kind that this file does not know fails.
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import Ajv from 'ajv';
import { execa } from 'execa';
import { parse as parseJsonc } from 'jsonc-parser';
import { marked } from 'marked';
import { expect, test } from 'vitest';
import { parse as parseYaml } from 'yaml';
import { program } from '../../src/frontends/cli/program.ts';
import { Memory } from '../../src/store/memory.ts';
import { loadSettings } from '../../src/store/settings/load.ts';
import { IDLE, inTerminal } from '../support/chat.ts';
import { needs } from '../support/programs.ts';
import { buggyAdder, launcher, makeProject, scriptedModel } from '../support/project.ts';
import { calculator, fixAdder } from '../support/samples.ts';
import { done, edit } from '../support/scripted-server.js';
import { verdict } from '../support/team.js';
import { tempDir } from '../support/temp.ts';

const read = (file) => readFileSync(file, 'utf8');
const pages = ['README.md', ...readdirSync('docs').flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : []))];

function tokensOf(page, type) {
  const found = [];
  marked.walkTokens(marked.lexer(read(page)), (token) => {
    if (token.type === type) found.push(token);
  });
  return found;
}

const blocks = pages
  // first-task.test.ts follows that page from top to bottom.
  .filter((page) => page !== 'docs/first-task.md')
  .flatMap((page) => tokensOf(page, 'code').map(({ lang, text }, index) => ({ page, number: index + 1, lang, text })));

const FIXED_ADDER = { 'src/add.js': 'export const add = (a, b) => a + b;\n' };
const PNG = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==',
  'base64',
);

/** Mends the adder, approves as a reviewer, and answers a question. */
function reply({ tools, messages }) {
  const names = tools.map((tool) => tool.function.name);
  if (names.includes('verdict')) return verdict();
  if (!names.includes('edit')) return 'It subtracts.';
  return messages.some(({ role }) => role === 'assistant') ? done() : fixAdder;
}

/** A reader's machine: `belay` on the PATH, a scripted model, and a project with a bug and the files that examples name. */
async function reader() {
  const project = makeProject({
    ...buggyAdder,
    Makefile: 'unit:\n\tnode --test\n',
    'task.md': 'Fix the adder.\n',
    'job.log': 'Error: 2 + 3 is not -1\n',
    'docs/header.png': PNG,
    '.agents/commands/tidy.md': blocks.find(({ text }) => text.includes('argument-hint')).text,
    '../home/Desktop/dialog.png': PNG,
    '../home/.gitconfig': '[user]\nname = Test\nemail = test@example.com\n',
  });
  symlinkSync(launcher, path.join(project.home, 'belay'));
  const model = await scriptedModel([reply]);
  // `--max-cost` needs a price.
  project.write({ '../home/.config/belay/config.json': '{"prices": {"scripted": {"input": 1, "output": 1}}}' });
  const env = { ...model.env, HOME: project.home, PATH: `${project.home}:${process.env.PATH}` };
  async function shell(line, options = { stdin: 'ignore' }) {
    const result = await execa('bash', ['-c', line], { cwd: project.root, env, reject: false, all: true, ...options });
    expect(result.exitCode, `${line}\n${result.all}`).toBe(0);
    return result.stdout;
  }
  return { project, env, shell };
}

function expectAccepted(line) {
  const words = line.match(/"[^"]*"|\S+/g).slice(1);
  const command = program.commands.find((each) => each.name() === words[0]);
  expect((command ?? program).parseOptions(words.slice(command ? 1 : 0)).unknown, line).toEqual([]);
}

function expectScriptsExist(line) {
  const { scripts } = JSON.parse(read('package.json'));
  for (const [, name] of line.matchAll(/npm (?:run )?(test\b|(?<=run )\S+)/g)) expect(scripts).toHaveProperty([name]);
}

function expectPathsExist(line) {
  for (const file of line.match(/bench\/\S+/g)) expect(existsSync(file), file).toBe(true);
}

/** Lines that need a registry, a model's weights or somebody's server, with what can be checked of them here. */
const OFFLINE = [
  [/^npm ci /, expectScriptsExist],
  [/^node bench\//, expectPathsExist],
  [/^belay (pull|.*--model)\b/, expectAccepted],
];

async function runShell({ text }, context) {
  needs(context, 'bwrap', ...['make', 'jq'].filter((name) => new RegExp(`\\b${name} `).test(text)));
  const { project, env, shell } = await reader();
  project.git('switch', '-qc', 'work');
  // Some examples judge a change of the reader's, and some look at an earlier run.
  if (/verify|--staged/.test(text)) {
    project.write(FIXED_ADDER);
    project.git('add', '.');
  }
  const apply = text.includes('belay apply') ? '' : '--apply';
  const earlier = /k3f|export/.test(text) && (await shell(`belay run "Fix the adder" --json ${apply} | tail -n 1`));

  for (const written of text.split('\n')) {
    const line = written.replace(/ +# .*/, '').replace('k3f', () => JSON.parse(earlier).run);
    const [, check] = OFFLINE.find(([pattern]) => pattern.test(line)) ?? [];
    if (!line || line === 'cd your-project') continue;
    if (check) {
      check(line);
    } else if (line === 'belay') {
      const terminal = inTerminal(project, process.execPath, [launcher], { env });
      await terminal.until(IDLE);
      terminal.enter('/quit');
      expect(await terminal.exit()).toBe(0);
    } else {
      expect(line, 'Only commands of Belay’s are run').toMatch(/^((npm test 2>&1|echo '[^']*') \| )?belay /);
      const output = await shell(line);
      if (line.includes('| jq')) expect(Object.keys(JSON.parse(output))).toEqual(['messages', 'tools']);
      if (line.includes('--hook claude')) expect(output).toContain('Belay: verified');
      const [, file] = / > (\S+)$/.exec(line) ?? [];
      if (file) expect(project.read(file)).toContain('a + b');
    }
  }
}

function loadAsSettings({ text }) {
  const project = makeProject({ '.agentrc': text }, { git: false });
  const settings = loadSettings(project.root, { trust: true });
  expect(settings.notices).toEqual([]);
  for (const key of Object.keys(parseJsonc(text))) expect(settings[key], key).toBeDefined();
}

async function tryJson({ text }, context) {
  needs(context, 'bwrap');
  const example = JSON.parse(text);
  const { shell } = await reader();
  if (example.agent_servers) {
    const { command, args } = example.agent_servers.Belay;
    const request = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'initialize', params: { protocolVersion: 1 } });
    // The editor keeps its end open until it has the answer.
    const answer = await shell(
      `coproc ${command} ${args.join(' ')}; echo '${request}' >&"\${COPROC[1]}"; read -r line <&"\${COPROC[0]}"; echo "$line"`,
    );
    expect(JSON.parse(answer).result.protocolVersion).toBe(1);
    return;
  }
  const validate = new Ajv({ strict: false, validateFormats: false }).compile(
    JSON.parse(read('schema/events.schema.json')),
  );
  expect(validate(example), JSON.stringify(validate.errors)).toBe(true);
  const receipt = JSON.parse(await shell('belay run "Fix the adder" --json | tail -n 1'));
  const { run, base, commit, summary, requirements, steps, seconds, usage, checks, ...lasting } = example;
  expect(Object.keys(receipt)).toEqual(expect.arrayContaining(Object.keys(example)));
  expect(receipt).toMatchObject({ ...lasting, checks: [{ ...checks[0], seconds: expect.any(Number) }] });
}

async function tryYaml({ text }, context) {
  const example = parseYaml(text);
  if (Array.isArray(example)) {
    const inputs = Object.keys(example.find(({ uses }) => uses?.includes('/belay@')).with);
    expect(Object.keys(parseYaml(read('action.yml')).inputs)).toEqual(expect.arrayContaining(inputs));
  } else if (example.repos) {
    expect(parseYaml(read('.pre-commit-hooks.yaml'))).toMatchObject(example.repos[0].hooks);
  } else {
    await runShell({ text: example['pre-commit'].commands.belay.run }, context);
  }
}

async function tryMarkdown({ text }) {
  if (text.includes("Belay's memory")) {
    const folder = tempDir();
    writeFileSync(path.join(folder, 'memory.md'), `${text}\n`);
    expect(new Memory(folder).notes().map((note) => Boolean(note.learned))).toEqual([false, true]);
    return;
  }
  const { name } = parseYaml(text.split('---')[1]);
  const file = name ? `.agents/skills/${name}/SKILL.md` : '.agents/commands/tidy.md';
  const project = makeProject({ [file]: text });
  const model = await scriptedModel(['Done.']);
  await project.belay(['run', `/${name ?? 'tidy'} src/split.js`, '--max-steps', '1', '--allow', 'unconfined'], {
    env: model.env,
  });
  const expected = name ? /^description: (.*)/m.exec(text)[1] : text.split('\n').at(-1).replace('$1', 'src/split.js');
  expect(JSON.stringify(model.requests[0])).toContain(expected);
}

/** package.test.ts also type-checks the example, against the packed library. */
async function runProgram({ text }, context) {
  needs(context, 'bwrap');
  const user = makeProject({ 'example.mjs': text }, { git: false });
  mkdirSync(user.path('node_modules'));
  symlinkSync(process.cwd(), user.path('node_modules/belay-agent'));
  const project = makeProject({ ...buggyAdder, ...FIXED_ADDER });
  project.write({ 'src/add.js': 'export const add = (a, b) => (a - b);\n' });
  const model = await scriptedModel([edit('src/add.js', '(a - b)', 'b + a'), done()]);
  const env = { ...model.env, HOME: project.home };
  const { stdout } = await execa(process.execPath, [user.path('example.mjs'), project.root], { env });
  expect(stdout).toMatch(/^before: failed\n[\s\S]*after: verified/);
  expect(project.read('src/add.js')).toContain('b + a');
}

const slugs = (joint) => ({
  'package.json': buggyAdder['package.json'],
  'src/text.js': `export const slug = (text) => text.toLowerCase().replace(' ', '${joint}');\n`,
  'test/text.test.js': `import assert from 'node:assert';
import test from 'node:test';
import { slug } from '../src/text.js';

test('slug joins words', () => {
  assert.strictEqual(slug('Big Sale'), 'big${joint}sale');
});
`,
});

/** For each page that shows output, a way to have Belay print it. */
const OUTPUTS = {
  async 'docs/proof.md'() {
    const project = makeProject(slugs('-'));
    project.write(slugs('_'));
    return (await project.belay(['verify'])).all;
  },
  async 'docs/settings.md'() {
    const project = makeProject({ '.agentrc': '{\n  "limits": {\n    "maxStep": 5\n  }\n}\n' });
    const { all, exitCode } = await project.belay(['verify']);
    expect(exitCode).toBe(2);
    return all.replace(project.root, '/src/shop');
  },
  async 'docs/stop-hook.md'() {
    const project = makeProject(calculator);
    project.write({ 'src/calc.js': calculator['src/calc.js'].replace('n * 2', 'n * 3') });
    const input = JSON.stringify({ hook_event_name: 'Stop', session_id: 'one', cwd: project.root });
    return JSON.parse((await project.belay(['verify', '--hook', 'claude'], { input })).stdout).reason;
  },
};

async function compareOutput({ page, text }, context) {
  const isDiagram = text.includes('─►');
  if (isDiagram) return;
  needs(context, 'bwrap');
  expect(OUTPUTS, 'Add a way to print this block').toHaveProperty([page]);
  const printed = (await OUTPUTS[page]()).split('\n');
  let from = 0;
  for (const line of text.split('\n')) {
    from = printed.indexOf(line, from) + 1;
    expect(from, `"${line}" is not in its place in:\n${printed.join('\n')}`).toBeGreaterThan(0);
  }
}

const KINDS = {
  sh: runShell,
  jsonc: loadAsSettings,
  json: tryJson,
  yaml: tryYaml,
  markdown: tryMarkdown,
  ts: runProgram,
  text: compareOutput,
};

test.for(blocks.map((block) => [block.page, block.number, block]))(
  '%s: example %i works',
  async ([, , block], context) => {
    expect(Object.keys(KINDS), 'Name the block’s language, or teach this test to try it').toContain(block.lang);
    await KINDS[block.lang](block, context);
  },
);

test('the first page has only the kinds of block that its own test follows', () => {
  expect(new Set(tokensOf('docs/first-task.md', 'code').map(({ lang }) => lang))).toEqual(new Set(['sh', 'text']));
});

test('every link leads to a file, and to a heading that it has', () => {
  const anchorOf = ({ text }) =>
    text
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-');
  const broken = [...pages, 'CHANGELOG.md', 'CONTRIBUTING.md'].flatMap((page) =>
    [...tokensOf(page, 'link'), ...tokensOf(page, 'image')].flatMap(({ href }) => {
      if (/^\w+:/.test(href)) return [];
      const [file, anchor] = href.split('#');
      const target = file ? path.join(path.dirname(page), file) : page;
      const works = existsSync(target) && (!anchor || tokensOf(target, 'heading').map(anchorOf).includes(anchor));
      return works ? [] : `${page}: ${href}`;
    }),
  );
  expect(broken).toEqual([]);
});
