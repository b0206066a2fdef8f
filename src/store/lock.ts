import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { codeOf } from '../core/errors.ts';
import { makePrivateDir } from './files.ts';

const PREFIX = 'owner.';

export function isAlive(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return true;
  } catch {
    // Stored state belongs to one user, so another user's process is not an owner either.
    return false;
  }
}

function owners(dir: string): number[] {
  try {
    const markers = readdirSync(dir).filter((name) => name.startsWith(PREFIX));
    return markers.map((name) => Number(name.slice(PREFIX.length)));
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return [];
    throw error;
  }
}

export function isLocked(dir: string): boolean {
  return owners(dir).some(isAlive);
}

/**
 * Takes a folder for this process and returns the way to give it up, or undefined if it is taken.
 * Each owner has a marker of its own, so a killed one never blocks the next and needs no breaking in.
 */
export function tryLock(dir: string): (() => void) | undefined {
  if (isLocked(dir)) return undefined;
  const marker = (pid: number) => path.join(dir, PREFIX + pid);
  const release = () => rmSync(marker(process.pid), { force: true });
  makePrivateDir(dir);
  writeFileSync(marker(process.pid), '', { mode: 0o600 });
  const others = owners(dir).filter((pid) => pid !== process.pid);
  if (others.some(isAlive)) return void release();
  for (const pid of others) rmSync(marker(pid), { force: true });
  return release;
}
