import { realpathSync } from 'node:fs';
import { rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'rolldown';
import { copyParsers } from './grammars.js';
import { assertAudited, licensesOf, packagesOf } from './licenses.js';

const root = fileURLToPath(new URL('..', import.meta.url));
const dist = path.join(root, 'dist');

/**
 * Each of these makes one chunk, of its modules and all that they import and that no earlier one took. Node pays for
 * every file that it loads, and left alone the bundler cuts what a run needs into dozens.
 */
const CHUNKS = {
  // All that `--help` needs of the others, and that loads before the compile cache is on.
  base: [
    'store/paths.ts',
    ...['assets', 'errors', 'outcome', 'process', 'spelling', 'text'].map((name) => `core/${name}.ts`),
  ],
  program: ['frontends/cli/program.ts'],
  settings: ['store/settings/load.ts'],
  // What every command that opens a project needs.
  project: [
    ...['project', 'heartbeat', 'receipt'].map((name) => `frontends/cli/${name}.ts`),
    'app/verdict-receipt.ts',
    'store/disk-cache.ts',
    'workspace/git/changes.ts',
    'checks/project-files.ts',
    'checks/coverage/source-files.ts',
    'sandbox/hint.ts',
    'policy/parts.ts',
    'sandbox/network/registries.ts',
    '../node_modules/p-limit/index.js',
  ],
  http: ['model/http.ts'],
  remote: ['model/remote.ts'],
  // The judge's parts come before the agent, whose first request needs none of them, and which they do not need.
  workspace: ['agent/trees.ts', 'checks/bearing.ts'],
  checks: ['checks/checker.ts', 'checks/commit-checks.ts', 'checks/baseline.ts', 'checks/packages.ts'],
  agent: ['app/session.ts'],
  run: ['frontends/cli/commands/run.ts'],
  proof: ['proof/verify.ts'],
  sandbox: ['workspace/trees/checker-tree.ts', 'workspace/trees/tree.ts', 'sandbox/sandbox.ts'],
};

/** With DEV=true in the environment, Ink would load React's developer tools, which Belay does not ship. */
const withoutDevtools = {
  name: 'without-devtools',
  load: { filter: { id: /ink.build.devtools\.js$/ }, handler: () => '' },
};

/** Copies of zod share their settings through globals. The library's copy must not read or write its host's. */
const privateZod = {
  name: 'private-zod',
  transform: {
    filter: { id: /node_modules.zod.v4.core./, code: '__zod_global' },
    handler: (code) => `const globalThis = {};\n${code}`,
  },
};

/** Gives the files that went into the bundle. */
async function bundle(input, output) {
  const { output: chunks } = await build({
    cwd: root,
    input,
    platform: 'node',
    resolve: { mainFields: ['module', 'main'] },
    // The `debug` package tries for supports-color, and does without it.
    external: ['@vscode/ripgrep', 'supports-color'],
    plugins: [withoutDevtools, privateZod],
    transform: { target: 'node20.19', define: { 'process.env.NODE_ENV': '"production"' } },
    // Tree-sitter's Emscripten glue uses `eval`.
    checks: { eval: false, ineffectiveDynamicImport: false, pluginTimings: false },
    // An import that does not resolve is only a warning to the bundler.
    onLog: (level, log, report) => report(log.code === 'UNRESOLVED_IMPORT' ? 'error' : level, log),
    output: { dir: dist, format: 'esm', minify: true, comments: false, ...output },
  });
  return chunks.flatMap((chunk) => chunk.moduleIds ?? []);
}

await rm(dist, { recursive: true, force: true });

// Each command loads only its own chunks, so an unattended run never pays for Ink. The library shares them.
const groups = Object.entries(CHUNKS).map(([name, files]) => {
  const modules = files.map((file) => realpathSync(path.join(root, 'src', file)));
  return { name, test: (id) => modules.includes(id) };
});
const main = await bundle({ main: 'src/frontends/cli/main.ts', index: 'src/index.ts' }, { codeSplitting: { groups } });
const worker = await bundle({ 'local-worker': 'src/model/local/worker.ts' }, { codeSplitting: false });

const rules = await bundle('src/secrets/token-rules.ts', { format: 'cjs', entryFileNames: 'token-rules.cjs' });

const parsers = await copyParsers(dist);

// One file each, as a sandbox must see no more of Belay. CommonJS starts a little faster.
const program = (name) =>
  bundle(`src/sandbox/${name}/main.ts`, { format: 'cjs', entryFileNames: `${name}.cjs`, minify: false });
const programs = [...(await program('supervisor')), ...(await program('warden'))];

const packages = packagesOf([...parsers, ...main, ...worker, ...rules, ...programs]);
assertAudited(packages, path.join(root, 'package-lock.json'));
await writeFile(path.join(dist, 'LICENSES.txt'), licensesOf(packages));
