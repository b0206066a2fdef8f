// Puts the files of reporters/ where a check can load them, and into its environment.
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { assetPath } from '../core/assets.ts';
import { shellQuote } from '../core/text.ts';
import type { Sandbox } from '../sandbox/types.ts';

const SHIMMED = ['node', 'python', 'python3', 'pytest', 'go', 'cargo', 'bun', 'deno'];

export function reportersIn({ scratch }: Sandbox): string {
  // Vite may refuse a reporter from outside the project, but leaves one under a node_modules folder to Node.
  return `${scratch}/belay-reporters/node_modules/belay`;
}

/** A shell command that makes the runners which follow it report to `folder`. */
export async function hookReporters(sandbox: Sandbox, folder: string): Promise<string> {
  const home = reportersIn(sandbox);
  // A test may have emptied the scratch folder.
  await copyIfAbsent(sandbox, home);
  return [
    `export BELAY_CHECK=${shellQuote(folder)}`,
    `PATH=${shellQuote(`${home}/bin`)}:"$PATH"`,
    `NODE_OPTIONS=${shellQuote(`--require "${home}/node/preload.cjs"`)}"\${NODE_OPTIONS:+ $NODE_OPTIONS}"`,
    `PYTHONPATH=${shellQuote(`${home}/python`)}"\${PYTHONPATH:+:$PYTHONPATH}"`,
    `BELAY_REPORTERS=${shellQuote(home)}`,
    `RUBYLIB=${shellQuote(`${home}/ruby`)}"\${RUBYLIB:+:$RUBYLIB}" RUBYOPT="-rbelay\${RUBYOPT:+ $RUBYOPT}"`,
    `VSTestLogger=trx VSTestResultsDirectory=${shellQuote(folder)}`,
    // An empty entry stands for PHP's own folder.
    `PHP_INI_SCAN_DIR="$PHP_INI_SCAN_DIR":${shellQuote(`${home}/php`)}`,
  ].join(' ');
}

async function copyIfAbsent(sandbox: Sandbox, home: string): Promise<void> {
  if (await sandbox.files.stat(`${home}/bin`)) return;
  const source = assetPath('reporters');
  const entries = readdirSync(source, { recursive: true, withFileTypes: true });
  const files = entries.filter((entry) => entry.isFile()).map((entry) => path.join(entry.parentPath, entry.name));
  const copies = [
    ...files.map((file) => [file, path.relative(source, file)] as const),
    ...SHIMMED.map((program) => [path.join(source, 'shim.sh'), `shims/${program}`] as const),
  ];
  await Promise.all(copies.map(([file, name]) => sandbox.files.write(path.join(home, name), readFileSync(file))));
  // A shim for a program that is not installed would make `command -v` lie.
  const choose = `for program in ${SHIMMED.join(' ')}; do command -v $program && found+=(../shims/$program); done`;
  await sandbox.run(`cd ${shellQuote(home)} || exit; chmod +x shims/*; mkdir bin; ${choose}; ln -s "\${found[@]}" bin`);
}
