// What is stored of a checkout goes by its path. When its folder is renamed or moved, that follows.
import { existsSync, renameSync, rmSync, statSync } from 'node:fs';
import path from 'node:path';
import { codeOf } from '../core/errors.ts';
import { isRecord, parseJson } from '../core/json.ts';
import { isDiskFull, readableEntries, readStart, readTextIfPresent, writePrivateFile } from './files.ts';
import { isLocked } from './lock.ts';
import { projectDir, projectsDir } from './paths.ts';

const MARKER = 'folder.json';
const LONGEST_HEADER = 8192;

/** The same after a rename. An inode alone comes round again once its folder is deleted. */
function identityOf(root: string): string | undefined {
  const { dev, ino, birthtimeNs } = statSync(root, { bigint: true });
  return birthtimeNs ? `${dev}:${ino}:${birthtimeNs}` : undefined;
}

function fieldOf(json: string | undefined, name: string): string | undefined {
  const record = parseJson(json ?? '');
  return isRecord(record) && typeof record[name] === 'string' ? record[name] : undefined;
}

function headerOf(journal: string): string | undefined {
  return existsSync(journal) ? readStart(journal, LONGEST_HEADER).toString().split('\n')[0] : undefined;
}

interface Stored {
  dir: string;
  root: string;
  identity: string | undefined;
  runs: string[];
}

/** Every checkout that has runs. A marker is younger than the first release, whose journals name their root. */
export function* storedCheckouts(): Generator<Stored> {
  for (const { name } of readableEntries(projectsDir())) {
    const dir = path.join(projectsDir(), name);
    const runs = readableEntries(path.join(dir, 'runs')).map((entry) => entry.name);
    if (!runs[0]) continue;
    const marker = readTextIfPresent(path.join(dir, MARKER));
    const root = fieldOf(marker ?? headerOf(path.join(dir, 'runs', runs[0], 'journal.jsonl')), 'root');
    if (root) yield { dir, root, runs, identity: fieldOf(marker, 'identity') };
  }
}

/** Notes which folder a checkout's runs belong to. */
export function markFolder(root: string): void {
  const file = path.join(projectDir(root), MARKER);
  const marker = `${JSON.stringify({ version: 1, root, identity: identityOf(root) })}\n`;
  try {
    if (readTextIfPresent(file) !== marker) writePrivateFile(file, marker);
  } catch (error) {
    if (!isDiskFull(error)) throw error;
  }
}

/** Whether a repository holds checkpoints of one of these runs. Linked worktrees share them, so there they say nothing. */
function holdsRunOf(root: string, runs: string[]): boolean {
  const git = path.join(root, '.git');
  if (!existsSync(path.join(git, 'HEAD')) || existsSync(path.join(git, 'worktrees'))) return false;
  const packed = readTextIfPresent(path.join(git, 'packed-refs')) ?? '';
  return runs.some((run) => existsSync(path.join(git, 'refs/belay', run)) || packed.includes(` refs/belay/${run}/`));
}

function wasMovedTo(root: string, stored: Stored): boolean {
  // The same folder may be mounted at two places.
  if (existsSync(stored.root) && stored.identity && identityOf(stored.root) === stored.identity) return false;
  if (stored.identity && stored.identity === identityOf(root)) return true;
  // A move to another disk makes a new folder. So does a copy, whose original keeps its runs.
  return !existsSync(path.join(stored.root, '.git')) && holdsRunOf(root, stored.runs);
}

/** If nothing is stored for this checkout, takes over what was stored for it under its former path. */
export function followMove(root: string): void {
  if (existsSync(projectDir(root))) return;
  try {
    for (const stored of storedCheckouts()) {
      if (!wasMovedTo(root, stored) || stored.runs.some((run) => isLocked(path.join(stored.dir, 'runs', run))))
        continue;
      renameSync(stored.dir, projectDir(root));
      // Trust was given to a place.
      rmSync(path.join(projectDir(root), 'trust.json'), { force: true });
      markFolder(root);
      break;
    }
  } catch (error) {
    // Another process was quicker, or the state cannot be written. The runs then stay where they are.
    if (!codeOf(error)) throw error;
  }
}
