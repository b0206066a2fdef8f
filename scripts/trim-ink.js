// An esbuild plug-in that takes needless work out of Ink's start, about a third of the time to the prompt.
import { readFile } from 'node:fs/promises';

const EMOJI_PATTERN = String.raw`/^\p{RGI_Emoji}$/v`;

/** The same test, but the costly pattern is compiled only once some text could match it. */
const LAZY_EMOJI_PATTERN = String.raw`{
  test(text) {
    if (!/[\p{Emoji_Presentation}\p{Extended_Pictographic}\u20e3]/u.test(text)) return false;
    this.pattern ??= new RegExp('^\\p{RGI_Emoji}$', 'v');
    return this.pattern.test(text);
  },
}`;

const changes = [
  // With DEV=true in the environment, Ink would load React's developer tools, which Belay does not ship.
  [/ink.build.devtools\.js$/, () => ''],
  // Yoga would load Node's whole HTTP client to read a data URL. Without `fetch` it decodes that itself.
  [/yoga-wasm-base64-esm\.js$/, (source) => `const fetch = undefined;\n${source}`],
  [/string-width.index\.js$/, (source) => source.replace(EMOJI_PATTERN, () => LAZY_EMOJI_PATTERN)],
];

export const trimInk = {
  name: 'trim-ink',
  setup(bundler) {
    for (const [filter, change] of changes) {
      bundler.onLoad({ filter }, async ({ path }) => ({ contents: change(await readFile(path, 'utf8')) }));
    }
  },
};
