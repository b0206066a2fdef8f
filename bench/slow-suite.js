// How long ten editing steps wait for a slow test suite. The replies are scripted.
//
//   node bench/slow-suite.js [seconds a suite run takes]
import { done, scriptedServer, shell } from '../test/support/scripted-server.js';
import { withProject } from './lib/project.js';

const SUITE_SECONDS = Number(process.argv[2] ?? 120);
const STEPS = 10;

const files = {
  'package.json': '{"scripts": {"test": "node --test"}}',
  'src/value.js': 'exports.value = 0;\n',
  'test/value.test.js': `const test = require('node:test');
test('is done', () => require('node:assert').equal(require('../src/value.js').value, ${STEPS}));
`,
  'test/slow.test.js': `require('../src/value.js');
require('node:test')('is slow', () => new Promise((resolve) => setTimeout(resolve, ${SUITE_SECONDS * 1000})));
`,
};

const edits = Array.from({ length: STEPS }, (_, step) => shell(`echo 'exports.value = ${step + 1};' > src/value.js`));
let editingEnded;
const finish = () => {
  editingEnded = performance.now();
  return done();
};
const server = await scriptedServer([...edits, finish]);
await withProject(files, async (project) => {
  const began = performance.now();
  const { outcome, proof } = await project.belay(['run', 'Count to ten'], server);
  const seconds = (time) => (time - began) / 1000;
  const total = seconds(performance.now());
  console.log(`${outcome} (${proof}); ${STEPS} edits took ${seconds(editingEnded).toFixed(0)} s`);
  console.log(`In all ${total.toFixed(0)} s: ${(total / SUITE_SECONDS).toFixed(2)} suite runs waited for`);
});
server.close();
