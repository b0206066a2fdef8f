// A simulation: how errors compound over a 20-part task, with no checks, checks at the end, and checks at each step.
// The model is simulated. The binary, the repository and the tests are real. docs/benchmarks.md has the assumptions.
//
//   node bench/compounding.js [seeds]      writes docs/compounding.svg
import { createHash } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { execa } from 'execa';
import { done, news, scriptedServer, shell } from '../test/support/scripted-server.js';
import { barChart } from './lib/chart.js';
import { withProject } from './lib/project.js';

const SEEDS = Number(process.argv[2] ?? 100);
const PARTS = Array.from({ length: 20 }, (_, index) => index + 1);
const TEST = 'node test/parts.test.js';
const ARMS = {
  'no checks': { checks: [], args: ['run', 'Write the 20 parts'] },
  'checks at the end': { checks: [{ command: TEST, when: 'gate' }], args: ['fix'] },
  'checks each step': { checks: [TEST], args: ['fix'] },
};

const source = (value) => `exports.value = ${value};`;
const files = {
  ...Object.fromEntries(PARTS.map((part) => [`src/part${part}.js`, source('undefined')])),
  'test/parts.test.js': `const assert = require('node:assert');
const test = require('node:test');
for (let n = 1; n <= 20; n++) test('part ' + n, () => assert.equal(require('../src/part' + n).value, n));
`,
};

/** Draw number `count` of a seed: the same in every arm. */
function draw(seed, count) {
  return createHash('sha256').update(`${seed} ${count}`).digest().readUInt32BE() / 2 ** 32;
}

/** Writes one part a step. It knows of a mistake only when Belay names a part that it has already written. */
function simulatedModel(reliability, seed) {
  const written = [];
  const suspects = new Set();
  let draws = 0;
  const random = () => draw(seed, draws++);
  const put = (part, value) => `echo '${source(value)}' > src/part${part}.js`;

  return (request) => {
    for (const [, names] of news(request).matchAll(/(?:broken|failing since the start): ([^;\n]*)/g)) {
      for (const [, part] of names.matchAll(/part (\d+)/g))
        if (written.includes(Number(part))) suspects.add(Number(part));
    }
    const part = [...suspects][0] ?? PARTS[written.length];
    if (!part) return done('All 20 parts are written.');
    suspects.delete(part);
    if (!written.includes(part)) written.push(part);

    const [luck, kind, victim] = [random(), random(), random()];
    if (luck < reliability) return shell(put(part, part));
    // Half of the mistakes are in the part at hand. The other half get it right and damage one that was done.
    const damaged = kind < 0.5 ? part : written[Math.floor(victim * written.length)];
    return shell(`${put(part, part)}; ${put(damaged, -draws)}`);
  };
}

async function trial({ checks, args }, reliability, seed) {
  const server = await scriptedServer([simulatedModel(reliability, seed)]);
  try {
    return await withProject({ ...files, '.agentrc': JSON.stringify({ checks }) }, async (project) => {
      const receipt = await project.belay(args, server);
      if (receipt.outcome === 'error') throw new Error(receipt.reason);
      // Judged apart from Belay, by the tests on the receipt's commit.
      await project.git('checkout', '--quiet', receipt.commit);
      const solved = (await execa('sh', ['-c', TEST], { cwd: project.root, reject: false })).exitCode === 0;
      const { outcome, steps, usage } = receipt;
      return { solved, falselyVerified: outcome === 'verified' && !solved, steps, tokens: usage.input + usage.output };
    });
  } finally {
    server.close();
  }
}

async function trials(arm, reliability) {
  const seeds = Array.from({ length: SEEDS }, (_, seed) => seed);
  const results = [];
  const work = async () => {
    while (seeds.length) results.push(await trial(arm, reliability, seeds.pop()));
  };
  await Promise.all(Array.from({ length: availableParallelism() }, work));
  const total = (key) => results.reduce((sum, result) => sum + Number(result[key]), 0);
  return {
    solved: total('solved'),
    falselyVerified: total('falselyVerified'),
    steps: total('steps') / SEEDS,
    tokens: total('tokens') / SEEDS,
  };
}

console.log(
  `| Steps that go right | Checks | Solved, of ${SEEDS} | False \`verified\` | Mean steps | Mean tokens |\n|---|---|---|---|---|---|`,
);
const groups = [];
for (const reliability of [0.95, 0.8]) {
  const bars = [];
  for (const [label, arm] of Object.entries(ARMS)) {
    const { solved, falselyVerified, steps, tokens } = await trials(arm, reliability);
    console.log(
      `| ${reliability * 100}% | ${label} | ${solved} | ${falselyVerified} | ${steps.toFixed(1)} | ${Math.round(tokens / 1000)}k |`,
    );
    bars.push({ label, value: solved });
  }
  groups.push({ label: `${reliability * 100}% of steps go right`, bars });
}
const title = `A 20-part task: runs solved, of ${SEEDS} (simulated model)`;
writeFileSync(new URL('../docs/compounding.svg', import.meta.url), barChart(title, groups, SEEDS));
