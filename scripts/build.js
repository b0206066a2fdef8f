import { copyFile, rm } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { precompile } from './precompile.js';
import { trimInk } from './trim-ink.js';

const root = fileURLToPath(new URL('..', import.meta.url));

const common = {
  absWorkingDir: root,
  bundle: true,
  platform: 'node',
  target: 'node20.19',
  mainFields: ['module', 'main'],
  logLevel: 'warning',
};

await rm(`${root}dist`, { recursive: true, force: true });
const { outputFiles } = await build({
  ...common,
  entryPoints: { main: 'src/cli/main.ts' },
  outdir: 'dist',
  // Each command loads only its own chunks, so an unattended run never pays for Ink.
  splitting: true,
  format: 'esm',
  external: ['@vscode/ripgrep'],
  plugins: [trimInk],
  define: { 'process.env.NODE_ENV': '"production"' },
  write: false,
});
await precompile(outputFiles);

await build({
  ...common,
  entryPoints: ['src/model/local/worker.ts'],
  outfile: 'dist/local-worker.js',
  format: 'esm',
  minify: true,
  // Bundled CommonJS packages still require Node's own modules.
  banner: { js: "import{createRequire as __require}from'node:module';const require=__require(import.meta.url);" },
});

// The shell parser loads these when a command first needs it.
for (const name of ['web-tree-sitter', 'tree-sitter-bash']) {
  await copyFile(new URL(import.meta.resolve(`${name}/${name}.wasm`)), `${root}dist/${name}.wasm`);
}
// One file, as it is the only part of Belay that a sandbox must see. CommonJS starts a little faster.
await build({ ...common, entryPoints: ['src/sandbox/supervisor/main.ts'], outfile: 'dist/supervisor.cjs' });
