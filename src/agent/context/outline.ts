import { type Dirent, opendirSync, statSync } from 'node:fs';
import path from 'node:path';
import ignore, { type Ignore } from 'ignore';
import { clip } from '../../core/text.ts';
import { readTextIfPresent } from '../../store/files.ts';
import { BYTECODE_FOLDER, DEPENDENCY_FOLDERS } from '../../workspace/generated.ts';
import type { Project } from '../../workspace/types.ts';

/** About 190 tokens: names and slashes take more than prose does. */
const MOST_CHARACTERS = 600;
/** With these, the work is the same in a project of any size. */
const MOST_FOLDERS_READ = 40;
const MOST_ENTRIES_READ = 200;
const MOST_IGNORE_BYTES = 64 * 1024;
const NAMES_SHOWN = { root: 40, other: 10 };
const NEVER_SHOWN = new Set(['.git', BYTECODE_FOLDER, ...DEPENDENCY_FOLDERS]);

/** Its path is from the root, with a final slash. The root's is empty. */
interface Folder {
  path: string;
  /** The .gitignore files above it, outermost first. */
  rules: { from: string; matcher: Ignore }[];
}

function firstEntries(dir: string): Dirent[] {
  const entries: Dirent[] = [];
  try {
    const listing = opendirSync(dir);
    for (let entry = listing.readSync(); entry && entries.length < MOST_ENTRIES_READ; entry = listing.readSync()) {
      entries.push(entry);
    }
    listing.closeSync();
  } catch {
    // A folder that cannot be read counts as empty, as it does for git.
  }
  return entries;
}

function rulesIn(root: string, folder: Folder): Folder['rules'] {
  const file = path.join(root, folder.path, '.gitignore');
  try {
    const stats = statSync(file, { throwIfNoEntry: false });
    if (!stats?.isFile() || stats.size > MOST_IGNORE_BYTES) return folder.rules;
    const matcher = ignore({ ignorecase: false, allowRelativePaths: true }).add(readTextIfPresent(file) ?? '');
    return [...folder.rules, { from: folder.path, matcher }];
  } catch {
    return folder.rules;
  }
}

function isIgnored(file: string, rules: Folder['rules']): boolean {
  const verdicts = rules.map(({ from, matcher }) => matcher.test(file.slice(from.length)));
  return verdicts.findLast(({ ignored, unignored }) => ignored || unignored)?.ignored ?? false;
}

/** A name may hold anything, a line break included. */
function spelled(name: string): string {
  return /^[\p{L}\p{N}_.@+/[\]()-]{1,80}$/u.test(name) ? name : JSON.stringify(clip(name, 80));
}

function rankOf(name: string): number {
  return (name.startsWith('.') ? 2 : 0) + (name.endsWith('/') ? 0 : 1);
}

function describe(root: string, folder: Folder, isSecretFile: (file: string) => boolean) {
  const entries = firstEntries(path.join(root, folder.path));
  const rules = rulesIn(root, folder);
  const names = entries
    .filter(({ name }) => !NEVER_SHOWN.has(name) && !isSecretFile(folder.path + name))
    .map((entry) => (entry.isDirectory() ? `${entry.name}/` : entry.name))
    .filter((name) => !isIgnored(folder.path + name, rules))
    .sort()
    .sort((a, b) => rankOf(a) - rankOf(b));
  const shown = names.slice(0, folder.path ? NAMES_SHOWN.other : NAMES_SHOWN.root);
  const rest = entries.length === MOST_ENTRIES_READ ? 'many' : names.length - shown.length;
  const words = [...shown.map(spelled), ...(rest ? [`(${rest} more)`] : [])];
  return {
    line: words.length ? `${spelled(folder.path || './')}: ${words.join(' ')}` : '',
    inner: shown.filter((name) => rankOf(name) === 0).map((name): Folder => ({ path: folder.path + name, rules })),
  };
}

/** The project's folders with their first few names, the shallowest first for as long as there is room. */
export function outlineOf({ root, subfolder }: Project, isSecretFile: (file: string) => boolean): string {
  const queue: Folder[] = [{ path: '', rules: [] }];
  const lines: string[] = [];
  let room = MOST_CHARACTERS;
  for (let read = 0, folder = queue.shift(); folder && read < MOST_FOLDERS_READ; read++, folder = queue.shift()) {
    const { line, inner } = describe(root, folder, isSecretFile);
    if (!line || (lines.length && line.length > room)) continue;
    lines.push(clip(line, room));
    room -= line.length + 1;
    // The way to where the user started, and what is there, come before the rest.
    const isNear = ({ path }: Folder) => `${subfolder}/`.startsWith(path) || folder.path === `${subfolder}/`;
    queue.unshift(...inner.filter(isNear));
    queue.push(...inner.filter((each) => !isNear(each)));
  }
  return lines.join('\n');
}
