// What a green pre-commit hook adds to its check's own time: Belay's beside lint-staged's, on one repository.
// Usage: node bench/hook.js [files] [rounds]   It installs lint-staged from the npm registry into a temporary folder.
import { appendFileSync, chmodSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import path from 'node:path';
import { execa } from 'execa';
import { launcher, withProject } from './lib/project.js';

const FILES = Number(process.argv[2] ?? 1000);
const ROUNDS = Number(process.argv[3] ?? 15);
const LINT_STAGED = 'lint-staged@16';
const CHECK = 'node --test test/sum.test.js';

const sources = Array.from({ length: FILES }, (_, n) => [
  `src/part${n % 50}/file${n}.js`,
  `export const value = ${n};\n`,
]);
const files = {
  ...Object.fromEntries(sources),
  '.gitignore': 'node_modules\n',
  'node_modules/left-pad/index.js': '',
  'package.json': '{"type": "module"}\n',
  '.agentrc': JSON.stringify({ checks: [CHECK] }),
  // As a function, so that lint-staged runs the very same command and appends no file names.
  'lint-staged.config.js': `export default { '*.js': () => '${CHECK}' };\n`,
  'README.md': '# Sample\n',
  'src/sum.js': 'export const sum = (a, b) => a + b;\n',
  'test/sum.test.js': `import assert from 'node:assert';
import test from 'node:test';
import { sum } from '../src/sum.js';

test('sums', () => assert.equal(sum(2, 3), 5));
`,
};

const median = (values) => Math.round(values.toSorted((a, b) => a - b)[values.length >> 1]);

await withProject(files, async ({ root, home, run, git }) => {
  await execa('npm', ['install', '--prefix', home, '--no-audit', '--no-fund', '--ignore-scripts', LINT_STAGED]);
  const lintStaged = path.join(home, 'node_modules/.bin/lint-staged');
  const hook = path.join(root, '.git/hooks/pre-commit');
  async function useScript(command) {
    writeFileSync(hook, `#!/bin/sh\nexec ${command}\n`);
    chmodSync(hook, 0o755);
  }
  async function useBelay() {
    await useScript('true');
    await run(process.execPath, [launcher, 'hook', 'install']);
  }
  const hooks = {
    'the check alone': () => useScript(CHECK),
    'lint-staged': () => useScript(lintStaged),
    Belay: useBelay,
  };

  let edits = 0;
  /** Every commit is of a tree that has not been seen before. */
  async function commit(file) {
    edits += 1;
    appendFileSync(path.join(root, file), `// ${edits}\n`);
    await git('add', file);
    const began = performance.now();
    const { stderr } = await git('commit', '--quiet', '--message', 'Change');
    return { milliseconds: performance.now() - began, said: stderr };
  }

  console.log(
    `${FILES} files, median of ${ROUNDS} commits, Node ${process.version}, ${cpus().length} × ${cpus()[0].model}`,
  );
  console.log(`lint-staged ${(await run(lintStaged, ['--version'])).stdout}`);
  for (const file of ['src/sum.js', 'README.md']) {
    const times = Object.fromEntries(Object.keys(hooks).map((name) => [name, []]));
    // The hooks take turns, so that a busy moment falls on all alike. The first round warms each up.
    for (let round = 0; round <= ROUNDS; round += 1) {
      for (const [name, use] of Object.entries(hooks)) {
        if (file === 'README.md' && name === 'the check alone') await useScript('true');
        else await use();
        const { milliseconds, said } = await commit(file);
        const expected = file === 'README.md' ? 'No check bears' : 'The staged tree passes';
        if (name === 'Belay' && !said.includes(expected)) throw new Error(`Expected "${expected}", not: ${said}`);
        if (round) times[name].push(milliseconds);
      }
    }
    const [own, ...others] = Object.entries(times).map(([name, values]) => [name, median(values)]);
    console.log(`\nA commit of ${file}: ${own[1]} ms with ${file === 'README.md' ? 'an empty hook' : own[0]}`);
    for (const [name, time] of others) console.log(`  ${name.padEnd(12)} adds ${time - own[1]} ms`);
  }
});
