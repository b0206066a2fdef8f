// The files that come with a skill.
import { readFileSync, statSync } from 'node:fs';
import path from 'node:path';
import { shellQuote } from '../../core/text.ts';
import { realPathOf } from '../../sandbox/paths.ts';
import { readableEntries } from '../../store/files.ts';
import type { ToolContext } from '../../tools/tool.ts';
import type { Skill } from './find.ts';
import { isReadableFrom } from './markdown.ts';

const MOST_ENTRIES = 2000;
const MOST_BYTES = 50 * 2 ** 20;

interface BundledFile {
  /** From the skill's folder. */
  name: string;
  real: string;
  isExecutable: boolean;
}

export interface Bundle {
  /** Where the model finds the files. */
  folder: string;
  files: string[];
  /** Secret, linked from outside the skill, or past the limits. */
  leftOut: string[];
}

/** The nearest first, so that a huge `node_modules` cannot crowd out the skill's own scripts. */
function listFiles(folder: string, isSecretFile: ToolContext['isSecretFile']) {
  const files: BundledFile[] = [];
  const leftOut: string[] = [];
  const queue = [''];
  let [entries, bytes] = [0, 0];
  for (const parent of queue) {
    for (const entry of readableEntries(path.join(folder, parent))) {
      const name = path.join(parent, entry.name);
      if (name === 'SKILL.md' || entry.name === '.git') continue;
      if (++entries > MOST_ENTRIES) return { files, leftOut: [...leftOut, `${name} and all after it`] };
      const real = realPathOf(path.join(folder, name));
      const stats =
        real && isReadableFrom(folder, real, isSecretFile) && !isSecretFile(name) ? statSync(real) : undefined;
      if (stats?.isDirectory() && entry.isDirectory()) queue.push(name);
      else if (real && stats?.isFile() && bytes + stats.size <= MOST_BYTES) {
        bytes += stats.size;
        files.push({ name, real, isExecutable: (stats.mode & 0o100) !== 0 });
      } else leftOut.push(name);
    }
  }
  return { files, leftOut };
}

/** A project's skill is in the tree already. The user's own is copied in, since the sandbox hides their home. */
export async function provideBundle(
  skill: Skill,
  { tree: { sandbox }, checkout, isSecretFile, signal }: ToolContext,
): Promise<Bundle> {
  const { files, leftOut } = listFiles(skill.folder, isSecretFile);
  const names = files.map(({ name }) => name);
  if (skill.isInProject) return { folder: path.relative(checkout, skill.folder) || '.', files: names, leftOut: [] };

  const folder = path.join(sandbox.scratch, 'skills', skill.name);
  for (const { name, real } of files) await sandbox.files.write(path.join(folder, name), readFileSync(real));
  const programs = files.filter(({ isExecutable }) => isExecutable).map(({ name }) => shellQuote(`./${name}`));
  if (programs.length)
    await sandbox.run(`cd ${shellQuote(folder)} && chmod +x ${programs.join(' ')}`, { signal, timeoutSeconds: 30 });
  return { folder, files: names, leftOut };
}
