import { copyFile, rm } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { trimInk } from './trim-ink.js';

const root = fileURLToPath(new URL('..', import.meta.url));

await rm(`${root}dist`, { recursive: true, force: true });
await build({
  absWorkingDir: root,
  entryPoints: { main: 'src/cli/main.ts', 'local-worker': 'src/model/local/worker.ts' },
  outdir: 'dist',
  bundle: true,
  // Each command loads only its own chunks, so an unattended run never pays for Ink.
  splitting: true,
  minify: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  mainFields: ['module', 'main'],
  external: ['@vscode/ripgrep'],
  plugins: [trimInk],
  define: { 'process.env.NODE_ENV': '"production"' },
  // Bundled CommonJS packages still require Node's own modules.
  banner: { js: "import{createRequire as __require}from'node:module';const require=__require(import.meta.url);" },
  logLevel: 'warning',
});

// The shell parser loads these when a command first needs it.
for (const name of ['web-tree-sitter', 'tree-sitter-bash']) {
  await copyFile(new URL(import.meta.resolve(`${name}/${name}.wasm`)), `${root}dist/${name}.wasm`);
}
// One file, as it is the only part of Belay that a sandbox must see. CommonJS starts a little faster.
await build({
  absWorkingDir: root,
  entryPoints: ['src/sandbox/supervisor/main.ts'],
  outfile: 'dist/supervisor.cjs',
  bundle: true,
  platform: 'node',
  target: 'node20.19',
  logLevel: 'warning',
});
