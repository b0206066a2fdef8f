import { spawnSync } from 'node:child_process';

export function isInstalled(program) {
  return spawnSync('sh', ['-c', 'command -v "$0"', program]).status === 0;
}

export const canConfine =
  spawnSync('bwrap', ['--unshare-all', '--ro-bind', '/', '/', '--proc', '/proc', 'true']).status === 0;

/** Skips the test, with the reason, unless each program is there. Takes vitest's test context. */
export function needs({ skip }, ...programs) {
  for (const program of programs) {
    skip(program === 'bwrap' ? !canConfine : !isInstalled(program), `${program} is not available`);
  }
}
