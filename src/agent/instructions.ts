import { existsSync, realpathSync, statSync } from 'node:fs';
import path from 'node:path';
import { UsageError } from '../core/errors.ts';
import { secretFileMatcher } from '../policy/secrets.ts';
import { readTextIfPresent } from '../store/files.ts';
import type { Project } from '../workspace/types.ts';

const NAMES = ['AGENTS.md', 'CLAUDE.md'];
const MOST_BYTES = 256 * 1024;

/** The project's rules for agents, from its root down to the folder where the user started. */
export function readInstructions({ root, subfolder }: Project): { file: string; text: string }[] {
  const parts = subfolder.split('/').filter(Boolean);
  const folders = ['', ...parts.map((_, depth) => parts.slice(0, depth + 1).join('/'))];
  return folders.flatMap((folder) => {
    const file = NAMES.map((name) => path.posix.join(folder, name)).find((each) => isOwnFile(root, each));
    if (!file) return [];
    if (statSync(path.join(root, file)).size > MOST_BYTES) {
      throw new UsageError(
        `${file} is over ${MOST_BYTES / 1024} KB, and it goes into every request. Move the details to other files.`,
      );
    }
    const text = readTextIfPresent(path.join(root, file))?.replaceAll('\r\n', '\n').trim();
    return text ? { file, text } : [];
  });
}

/** A cloned repository's AGENTS.md could be a symlink to the user's keys. */
function isOwnFile(root: string, file: string): boolean {
  if (!existsSync(path.join(root, file))) return false;
  const real = realpathSync(path.join(root, file));
  const target = path.relative(root, real);
  return !/^\.(\.|git)\//.test(target) && !secretFileMatcher([])(target) && statSync(real).isFile();
}
