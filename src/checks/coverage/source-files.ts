import { languageOf } from '../../syntax/languages.ts';
import { isTestFile } from '../test-files.ts';

const SIDE_FOLDERS = [
  /(^|\/)(docs?|docs_src|_?examples?|samples?|demos?|bench(es|marks?)?|fuzz|scripts?|vendor|node_modules|\.[\w-]+)\//,
  /^(website|tools|hack|perf|performance|playground|xtask|buildSrc|build-logic)\/|(^|\/)src\/(jmh|it|site)\/$/,
];
const SIDE_FILES = [
  /(^|\/)(\.[\w.-]+|[\w.-]+\.(config|conf|workspace|stories|bench)(\.[\w-]+)?|[gG](ulp|runt)file(\.\w+)?|dangerfile)\.[cm]?[jt]sx?$/,
  /^(build|rollup|esbuild|webpack|release|bench(mark)?)\.[cm]?[jt]s$/,
  /(^|\/)((setup|noxfile|toxfile|fabfile|hatch_build|pdm_build|versioneer)\.py|build\.rs|magefile\.go|tests?\.rs)$/,
];
const OTHER_LANGUAGES =
  /\.(c|cc|cpp|cxx|h|hh|hpp|[cf]s|rb|php|kt|scala|groovy|swift|mm?|exs?|erl|hs|lua|pl|pm|dart|zig|clj|vue|svelte|pyx|sh)$/;

/** Whether a file is part of the product: no test, tool configuration, build script, example or benchmark. */
export function isProductFile(path: string): boolean {
  // Below `src/`, and so in a Java package, a folder is part of the product whatever its name.
  const folder = /^(.*?\/)??src\/((jmh|it|site)\/)?/.exec(path)?.[0] ?? path;
  const isAside = SIDE_FOLDERS.some((pattern) => pattern.test(folder)) || SIDE_FILES.some((name) => name.test(path));
  return !isAside && !isDeclaration(path) && !isTestFile(path);
}

export function isDeclaration(path: string): boolean {
  return /\.(d\.[cm]?ts|pyi)$/.test(path);
}

/** Whether a file is source code, in any language. */
export function isSourceFile(path: string): boolean {
  return Boolean(languageOf(path)) || OTHER_LANGUAGES.test(path);
}

/** Markdown anywhere else may be part of the product, as a prompt or a page is. */
const PROSE = [
  /^([^/]+|(docs?|documentation|\.github|\.changeset)\/.+)\.(md|markdown|rst|adoc)$/i,
  /(^|\/)(readme|changelog|changes|contributing|licen[cs]e|notice|authors)(\.(md|markdown|rst|adoc|txt))?$/i,
];

export function isProse(file: string): boolean {
  return !isTestFile(file) && PROSE.some((pattern) => pattern.test(file));
}
