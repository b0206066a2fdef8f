// Loaded by every node process of a check. It starts the probes, and in a known runner it adds Belay's reporter.
const { existsSync, readFileSync, realpathSync } = require('node:fs');
const Module = require('node:module');
const path = require('node:path');
const { isMainThread } = require('node:worker_threads');
require('./probes.cjs');
const { record, settings, unhook } = require('./record.cjs');
const tap = require('./tap.cjs');

const here = (file) => path.join(__dirname, file);

function addArguments(...added) {
  const end = process.argv.indexOf('--');
  process.argv.splice(end < 0 ? process.argv.length : end, 0, ...added);
}

function startVitest() {
  unhook();
  if (['bench', 'list', 'init'].includes(process.argv[2])) return;
  addArguments('--reporter=default', `--reporter=${here('vitest.mjs')}`);
}

/** Whatever starts jest, its own program or one such as react-scripts, calls this one function. */
function watchForJest() {
  const { _load: load } = Module;
  Module._load = function (request, ...rest) {
    const loaded = load.call(this, request, ...rest);
    if (request !== '@jest/core') return loaded;
    return { ...loaded, __esModule: true, runCLI: (options, projects) => loaded.runCLI(forJest(options), projects) };
  };
}

function forJest(options) {
  if (!process.env.BELAY_CHECK) return options;
  unhook();
  // With no test files, it never loads a reporter.
  record('jest', {});
  const related = settings.related && { passWithNoTests: true, findRelatedTests: true, _: settings.related };
  return { ...options, reporters: ['default', here('jest.cjs')], testLocationInResults: true, ...related };
}

function startAva() {
  if (!process.argv.some((argument) => /^(--tap|-t|debug|reset-cache)$/.test(argument))) addArguments('--tap');
  tap.keep('ava');
}

function startTap() {
  if (process.argv[2] === 'report') return;
  process.env.TAP_REPORTER = 'tap';
  tap.keep('tap');
  // It takes over a second for each file. Where the command has words of its own, they may name files already.
  const hasWords = process.argv.slice(2).some((word) => word !== 'run' && !word.startsWith('-'));
  const files = settings.related?.filter(existsSync) ?? [];
  const isItsTest = (file) => /['"]tap['"]/.test(readFileSync(file, 'utf8'));
  if (hasWords || !files.length || !files.every(isItsTest)) return;
  process.env.TAP_ALLOW_INCOMPLETE_COVERAGE = '1';
  addArguments(...files.map((file) => path.relative('.', file)));
}

function startEslint() {
  unhook();
  addArguments('--format', here('eslint.cjs'));
}

const programs = [
  [/\/node_modules\/vitest\/vitest\.mjs$/, startVitest],
  [/\/node_modules\/ava\/(entrypoints\/)?cli\.m?js$/, startAva],
  [/\/node_modules\/tap\/(dist\/esm\/run\.mjs|bin\/run\.js)$/, startTap],
  [/\/node_modules\/mocha\/bin\/_?mocha(\.c?js)?$/, () => addArguments(`--require=${here('mocha.cjs')}`)],
  [/\/node_modules\/eslint\/bin\/eslint\.js$/, startEslint],
  [/\/node_modules\/typescript\/bin\/tsc$/, () => record('tsc', {})],
  // Runners whose results are not read.
  [/\/node_modules\/(jasmine|playwright|@playwright\/test)\//, unhook],
];

function start() {
  // The shim left PATH on its way here, and a wrapper such as npm needs it for its scripts.
  const shims = path.join(__dirname, '..', 'bin');
  if (process.env.PATH && !process.env.PATH.includes(shims)) process.env.PATH = `${shims}:${process.env.PATH}`;

  const script = process.argv[1] ?? '';
  const main = existsSync(script) ? realpathSync(script) : script;
  const known = programs.find(([pattern]) => pattern.test(main));
  if (known) return known[1]();
  watchForJest();
  tap.keep();
  require('./uvu.cjs').watch();
  if (!main.includes('/node_modules/')) require('./node-test.cjs').watch(main);
}

if (settings && isMainThread && `${process.cwd()}/`.startsWith(`${settings.root}/`)) start();
