// For runners that have no notion of related tests.
const { readFileSync, statSync } = require('node:fs');
const path = require('node:path');
const { settings } = require('./record.cjs');

const RELATIVE_IMPORT = /\b(?:from|import|require)\s*\(?\s*['"](\.[^'"]*)['"]/g;
const ENDINGS = ['', '.js', '.ts', '.tsx', '.jsx', '.mjs', '.cjs', '.json', '/index.js', '/index.ts'];

function resolve(from, specifier) {
  const target = path.resolve(path.dirname(from), specifier);
  const candidates = [...ENDINGS.map((ending) => target + ending), target.replace(/js(x?)$/, 'ts$1')];
  return candidates.find((file) => settings.related.includes(file) || isFile(file));
}

function isFile(file) {
  try {
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

/** Whether a test file is a changed file, or reaches one through relative imports. */
exports.isRelated = (testFile) => {
  const reached = new Set([testFile]);
  for (const file of reached) {
    if (settings.related.includes(file)) return true;
    for (const [, specifier] of readFileSync(file, 'utf8').matchAll(RELATIVE_IMPORT)) {
      reached.add(resolve(file, specifier) ?? testFile);
    }
  }
  return false;
};
