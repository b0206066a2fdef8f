#!/usr/bin/env node
// Loads the bundle's chunks with the bytecode that the build made for them, which takes a third off the start.
const { existsSync, readFileSync } = require('node:fs');
const path = require('node:path');
const { pathToFileURL } = require('node:url');
const { Script } = require('node:vm');

const dist = path.join(__dirname, '../dist');
const distUrl = pathToFileURL(dist).href;
const chunks = new Map();

function load(name) {
  if (!name.startsWith('./')) return require(name);
  if (!chunks.has(name)) {
    const filename = path.join(dist, name);
    // Bytecode fits only the Node that made it. Any other compiles the source.
    const bytecode = path.join(dist, `${process.version}-${process.arch}`, `${name}.bin`);
    const cachedData = existsSync(bytecode) ? readFileSync(bytecode) : undefined;
    const run = new Script(readFileSync(filename, 'utf8'), { filename, cachedData }).runInThisContext();
    const chunk = { exports: {} };
    chunks.set(name, chunk);
    run(chunk, load, (external) => import(external), `${distUrl}/${path.basename(name)}`);
  }
  return chunks.get(name).exports;
}

if (!existsSync(path.join(dist, 'main.js'))) {
  console.error('Belay is not built yet. Run `npm ci` in its folder.');
  process.exit(2);
}
load('./main.js');
