// Listens inside each process that uses node:test. A --test-reporter flag would clash with the script's own, and
// would not see a file that exits early.
const { createHook } = require('node:async_hooks');
const { readFileSync } = require('node:fs');
const { describeError, record, settings, unhook } = require('./record.cjs');
const { isRelated } = require('./related.cjs');

const report = (fields) => record('node --test', fields);

/** Calls back with the event stream that reporters are fed from, as the first test is declared. */
function onFirstTest(callback) {
  let root;
  const hook = createHook({
    init(_id, type, _trigger, resource) {
      if (type !== 'Test') return;
      root ??= resource;
      if (resource === root) return;
      hook.disable();
      // A FileTest stands for a child process, which reports for itself.
      if (resource.constructor.name !== 'FileTest' && root.reporter) callback(root.reporter);
    },
  }).enable();
}

function listen(events, main, progress) {
  const titles = [];
  const finish = (status, { name, nesting, details, skip, todo, file = main, line }) => {
    progress.finished++;
    const { error, type } = details;
    if (type === 'suite' && (!error || error.failureType === 'subtestsFailed')) return;
    // It was not reached, and its parent says why.
    if (/^test did not finish before its parent/.test(error?.message)) return;
    // A failed top-level hook is reported like a test that never started.
    const isFileHook = titles[nesting] !== name;
    progress.hasFailed ||= status === 'failed' && !todo;
    report({
      kind: type === 'suite' || isFileHook ? 'load' : 'test',
      name: isFileHook ? undefined : titles.slice(0, nesting + 1).join(' > '),
      status: skip || todo ? 'skipped' : status,
      file: main || file,
      line: file === main ? line : undefined,
      error: error && describeError(error.cause ?? error),
    });
  };
  events.on('test:enqueue', () => progress.declared++);
  events.on('test:start', ({ nesting, name }) => titles.splice(nesting, titles.length, name));
  events.on('test:pass', (data) => finish('passed', data));
  events.on('test:fail', (data) => finish('failed', data));
}

/** node --test takes a script that only asserts for one test. A helper or an emptied file is none. */
function isAssertingScript(file) {
  const source = readFileSync(file, 'utf8');
  return /\bassert\b/.test(source) && !/node:test|\bexport\b|\bexports\b/.test(source);
}

exports.watch = (main) => {
  const isChild = Boolean(process.env.NODE_TEST_CONTEXT);
  const file = process.execArgv.includes('--test') && !isChild ? '' : main;
  const progress = { declared: 0, finished: 0, hasFailed: false, drained: false, crash: undefined };

  function end(exitCode) {
    const { declared, finished, hasFailed, drained, crash } = progress;
    const isCutShort = !drained && (finished < declared || declared === 0);
    // Without an `end` record, the file counts as having exited early.
    if (isCutShort && !crash) return;
    if (isCutShort || (exitCode !== 0 && !hasFailed)) {
      report({ kind: 'load', status: 'failed', file, error: crash ?? `It exited with code ${exitCode}.` });
    } else if (declared === 0 && isAssertingScript(main)) {
      report({ kind: 'test', status: 'passed', file });
    }
    report({ event: 'end', file });
  }

  function begin() {
    unhook();
    report({ event: 'begin', file });
    process.on('uncaughtExceptionMonitor', (error) => {
      progress.crash = describeError(error);
    });
    process.once('beforeExit', () => {
      progress.drained = true;
    });
    process.on('exit', end);
  }

  if (isChild && settings.related && !isRelated(main)) {
    report({});
    process.exit(0);
  }
  if (isChild) begin();
  else if (file && /[._-](test|spec)\.\w+$/.test(file)) unhook();
  onFirstTest((events) => {
    if (!isChild) begin();
    listen(events, file, progress);
  });
};
