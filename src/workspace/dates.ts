import type { Sandbox } from '../sandbox/types.ts';
import { look } from './disk.ts';
import { type Name, toText } from './names.ts';
import type { Tree } from './tree.ts';

/**
 * Git writes every file with the present time. This gives copies of the user's files their own dates, on which a chore
 * such as "sort these by year" depends.
 */
export async function copyDates(tree: Tree, sandbox: Sandbox, names: Name[]): Promise<void> {
  const dates = names.flatMap((name): [string, number][] => {
    const [original, copy] = [look(tree.spec.checkout, name), look(tree.root, name)];
    if (!original?.isFile() || original.size !== copy?.size) return [];
    return Math.abs(original.mtimeMs - copy.mtimeMs) < 2 ? [] : [[toText(name), Math.floor(original.mtimeMs)]];
  });
  if (!dates.length) return;
  await sandbox.files.date(dates);
  // Otherwise git takes them for changed, and writes them anew at the next reset.
  await tree.reader(['update-index', '-q', '--refresh']);
}
