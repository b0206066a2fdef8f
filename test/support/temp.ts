import { mkdtempSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';

/** Overlay work folders and Go's module cache are unwritable until their mode is changed. */
export async function removeTree(dir) {
  await execa('sh', ['-c', 'rm -rf "$0" || { chmod -R u+rwx "$0"; rm -rf "$0"; }', dir], { reject: false });
}

/** A folder that is removed when the test ends. */
export function tempDir() {
  const dir = realpathSync(mkdtempSync(path.join(tmpdir(), 'belay-test-')));
  onTestFinished(() => removeTree(dir));
  return dir;
}
