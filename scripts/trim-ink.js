// An esbuild plug-in that takes needless work out of Ink's start, about a third of the time to the prompt.
import { readFile } from 'node:fs/promises';
import { pathToFileURL } from 'node:url';

const EMOJI_PATTERN = String.raw`/^\p{RGI_Emoji}$/v`;

/** The same test, but the costly pattern is compiled only once some text could match it. */
const LAZY_EMOJI_PATTERN = String.raw`{
  test(text) {
    if (!/[\p{Emoji_Presentation}\p{Extended_Pictographic}\u20e3]/u.test(text)) return false;
    this.pattern ??= new RegExp('^\\p{RGI_Emoji}$', 'v');
    return this.pattern.test(text);
  },
}`;

/** Yoga's WebAssembly, started through Emscripten's hook for that: no wait, and no HTTP client to read a data URL. */
async function startYogaAtOnce(source, file) {
  const loader = await readFile(new URL('../binaries/yoga-wasm-base64-esm.js', pathToFileURL(file)), 'utf8');
  const [, wasm] = /base64,([\w+/=]{1000,})/.exec(loader);
  return source.replace(
    'const Yoga = wrapAssembly(await loadYoga());',
    `const compiled = new WebAssembly.Module(Buffer.from('${wasm}', 'base64'));
    const assembly = { instantiateWasm: (imports, done) => done(new WebAssembly.Instance(compiled, imports)) };
    loadYoga(assembly);
    const Yoga = wrapAssembly(assembly);`,
  );
}

// A chunk is loaded in one go, so none may `await` at its top level.
const changes = [
  // With DEV=true in the environment, Ink would load React's developer tools, which Belay does not ship.
  [
    /ink.build.reconciler\.js$/,
    (source) => source.replace(/await (import\('.\/devtools.js'\)|loadPackageJson\(\))/g, '({})'),
  ],
  [/yoga-layout.dist.src.index\.js$/, startYogaAtOnce],
  [/yoga-wasm-base64-esm\.js$/, (source) => source.replace(/base64,[\w+/=]{1000,}/, 'base64,')],
  [/string-width.index\.js$/, (source) => source.replace(EMOJI_PATTERN, () => LAZY_EMOJI_PATTERN)],
];

export const trimInk = {
  name: 'trim-ink',
  setup(bundler) {
    for (const [filter, change] of changes) {
      bundler.onLoad({ filter }, async ({ path }) => ({ contents: await change(await readFile(path, 'utf8'), path) }));
    }
  },
};
