// Turns esbuild's chunks into the form that bin/belay.js loads: a function's source, and its bytecode beside it.
// Node's own compile cache would do the same, but only from version 22 on, and only from the second start.
import { mkdir, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';
import { transform } from 'esbuild';

async function asFunction(source) {
  // Only chunks and `node:` modules may turn into a `require`. Anything else may be an ES module, or be asked for by
  // a library that has a `require` of its own.
  const marked = source.replace(/\bimport\((?="(?!\.\/|node:))/g, 'importExternal(');
  const { code } = await transform(marked, {
    format: 'cjs',
    minify: true,
    supported: { 'dynamic-import': false },
    define: { 'import.meta.url': 'importMetaUrl' },
  });
  return `(function(module,require,importExternal,importMetaUrl){"use strict";${code}})`;
}

/** V8 compiles a function at its first call unless told otherwise, and takes bytecode only under the flags it had. */
function bytecodeOf(source, filename) {
  setFlagsFromString('--no-lazy');
  const script = new Script(source, { filename });
  setFlagsFromString('--lazy');
  return script.createCachedData();
}

export async function precompile(outputFiles) {
  for (const { path: file, text } of outputFiles) {
    const source = await asFunction(text);
    const folder = path.join(path.dirname(file), `${process.version}-${process.arch}`);
    await mkdir(folder, { recursive: true });
    await writeFile(file, source);
    await writeFile(path.join(folder, `${path.basename(file)}.bin`), bytecodeOf(source, path.basename(file)));
  }
}
