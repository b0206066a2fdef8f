import { lstatSync, statSync } from 'node:fs';
import path from 'node:path';
import { BelayError, codeOf } from '../core/errors.ts';
import { DiskCache } from '../store/disk-cache.ts';
import { readableEntries } from '../store/files.ts';
import { journalFile } from '../store/journal.ts';
import { projectDir, runDir } from '../store/paths.ts';
import { isLive, listRuns } from '../store/runs.ts';
import { readPending } from '../workspace/apply/transaction.ts';
import type { Project } from '../workspace/types.ts';
import { hasChange, loadRun, mainTask } from './stored-runs.ts';

const UNDO_DAYS = 7;
const HOUR_MS = 60 * 60 * 1000;
const MOST_STORED_BYTES = 200_000_000;

/** Why a run stays unless the user names it. `all` gives up the undo of recent runs. */
export function whyKept(project: Project, id: string, all = false): string | undefined {
  if (isLive(project.root, id)) return 'still running';
  try {
    if (readPending(project)?.run === id) return 'its apply or undo is half done';
    const run = loadRun(project, id);
    const fate = mainTask(run)?.fate;
    if (hasChange(run) && fate !== 'applied' && fate !== 'discarded') return 'not applied; name a run to remove it';
    const isRecent = Date.now() - statSync(journalFile(project.root, id)).mtimeMs < UNDO_DAYS * 24 * HOUR_MS;
    const canUndo = run.tasks.some((task) => task.fate === 'applied');
    return canUndo && isRecent && !all ? `undo works for ${UNDO_DAYS} days; --all ends that now` : undefined;
  } catch (error) {
    if (error instanceof BelayError) return 'unreadable; name a run to remove it';
    throw error;
  }
}

function sizeOf(file: string): number {
  const stats = lstatSync(file, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return stats?.size ?? 0;
  return readableEntries(file).reduce((sum, { name }) => sum + sizeOf(path.join(file, name)), 0);
}

/** The oldest runs that may go, as many as bring the rest within the cap. The latest always stays. */
function surplusRuns(project: Project): string[] {
  const runs = listRuns(project.root).map((id) => ({ id, bytes: sizeOf(runDir(project.root, id)) }));
  let excess = runs.reduce((sum, { bytes }) => sum + bytes, -MOST_STORED_BYTES);
  const surplus: string[] = [];
  for (const { id, bytes } of runs.slice(1).reverse()) {
    if (excess <= 0) break;
    if (whyKept(project, id)) continue;
    surplus.push(id);
    excess -= bytes;
  }
  return surplus;
}

/** Holds a project's stored runs to their size cap, once an hour at most. What fails is left for the next time. */
export async function trimStoredRuns(project: Project): Promise<void> {
  const trimmedAt = new DiskCache<number>(path.join(projectDir(project.root), 'trimmed.json'));
  if (Date.now() - (trimmedAt.get('runs') ?? 0) < HOUR_MS) return;
  try {
    const surplus = surplusRuns(project);
    if (surplus.length) await (await import('../workspace/clean.ts')).removeRuns(project, surplus);
    trimmedAt.set('runs', Date.now());
  } catch (error) {
    if (!(error instanceof BelayError) && !codeOf(error)) throw error;
  }
}
