// How long each way into Belay takes, on a small project and on a large one. The model is scripted.
// Usage: node bench/commands.js [small|large]
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { done, scriptedServer, shell } from '../test/support/scripted-server.js';
import { launcher, withProject } from './lib/project.js';

const SIZES = {
  small: { files: 50, tests: 10, changed: 1, runs: 1, rounds: 5 },
  large: { files: 50_000, tests: 5000, changed: 2000, runs: 100, rounds: 3 },
};
const LIBRARY = new URL('../dist/index.js', import.meta.url).href;

const sourceOf = (number) => `src/part${Math.floor(number / 100)}/file${number}.js`;
const median = (values) => Math.round(values.toSorted((a, b) => a - b)[values.length >> 1]);

function filesFor({ files, tests }) {
  const cases = Array.from(
    { length: tests },
    (_, n) => `test('adds ${n}', () => assert.equal(add(${n}, 1), ${n + 1}));`,
  );
  return {
    ...Object.fromEntries(Array.from({ length: files }, (_, n) => [sourceOf(n), `export const value = ${n};\n`])),
    'package.json': '{"type": "module", "scripts": {"test": "node --test test/add.test.js"}}\n',
    'README.md': '# Sample\n',
    'src/add.js': 'export const add = (a, b) => a + b;\n',
    'test/add.test.js': `import assert from 'node:assert';\nimport test from 'node:test';\nimport { add } from '../src/add.js';\n\n${cases.join('\n')}\n`,
  };
}

async function measure(size, project) {
  const { root, run, git } = project;
  const times = new Map();
  const node = (args, options) => run(process.execPath, args, options);
  const belay = (args, options) => node([launcher, ...args], options);
  async function time(name, work) {
    const began = performance.now();
    await work();
    times.set(name, [...(times.get(name) ?? []), performance.now() - began]);
  }
  async function task(command) {
    const server = await scriptedServer([[shell(command), done()]]);
    const receipt = await project.belay(['run', 'Go'], server).finally(() => server.close());
    if (receipt.outcome !== 'verified') throw new Error(receipt.reason);
    return receipt;
  }
  let edits = 0;
  const editAdd = () =>
    writeFileSync(path.join(root, 'src/add.js'), `export const add = (a, b) => ${++edits} * 0 + a + b;\n`);
  const stopHook = (hook_event_name) =>
    belay(['verify', '--hook', 'claude'], {
      input: JSON.stringify({ hook_event_name, session_id: `${edits}`, cwd: root }),
    });
  const acp = [
    { id: 1, method: 'initialize', params: { protocolVersion: 1 } },
    { id: 2, method: 'session/new', params: { cwd: root, mcpServers: [] } },
  ].map((message) => `${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  async function openEditorSession() {
    const server = belay(['acp', '--model', 'scripted', '--base-url', 'http://127.0.0.1:1/v1']);
    server.stdin.write(acp.join(''));
    for await (const line of server) if (JSON.parse(line).id === 2) server.stdin.end();
  }

  const questions = await scriptedServer(['It adds.']);
  const options = JSON.stringify({ model: 'scripted', baseUrl: questions.url });
  const ask = (count) =>
    `const { createSession } = await import('${LIBRARY}');
    for (let n = 0; n < ${count}; n++) { const session = await createSession(${options}); await session.ask('Why?'); await session.close(); }`;
  await node(['--input-type=module', '-e', ask(size.runs)]);

  const changed = Array.from({ length: size.changed }, (_, n) => sourceOf(n)).join(' ');
  for (let round = 0; round < size.rounds; round++) {
    await time('`node -e 0`', () => node(['-e', '0']));
    await time('`git status`', () => git('status', '--short'));
    await time('The suite alone', () => run('npm', ['test']));
    await time('`--help`', () => belay(['--help']));
    await time('`doctor`', () => belay(['doctor'], { reject: false }));
    await time('`ask`', () => project.belay(['ask', 'Why?'], questions));
    await time('The library, one question', () => node(['--input-type=module', '-e', ask(1)]));
    await time('`acp`, a new session', openEditorSession);

    await time('`run`, one step', () => task(`sed -i '1i // ${round}' ${changed}; sed -i 's/a + b/b + a/' src/add.js`));
    for (const command of ['runs', 'show', 'diff', 'export', 'apply', 'undo'])
      await time(`\`${command}\``, () => belay([command]));

    await time('The stop hook, at the start', () => stopHook('SessionStart'));
    await time('The stop hook, with no change', () => stopHook('Stop'));
    editAdd();
    await time('`verify`', () => belay(['verify']));
    await time('`verify`, already proved', () => belay(['verify']));
    await git('add', '--all');
    await time('The pre-commit hook', () => belay(['fix', '--staged']));
    await git('commit', '--quiet', '--message', 'Change');
  }
  await time('`init`', () => belay(['init']));
  await time('`clean`', () => belay(['clean']));
  questions.close();
  return new Map([...times].map(([name, values]) => [name, median(values)]));
}

const names = process.argv[2] ? [process.argv[2]] : Object.keys(SIZES);
const columns = [];
for (const name of names)
  columns.push(await withProject(filesFor(SIZES[name]), (project) => measure(SIZES[name], project)));
const rows = [...columns[0].keys()].map((row) => [
  row,
  ...columns.map((times) => times.get(row).toLocaleString('en-US')),
]);
const heads = ['Milliseconds', ...names];
console.log([heads, heads.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n'));
