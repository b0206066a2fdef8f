import { fromUtf16 } from '../core/utf16.ts';
import type { History, Workspace } from '../workspace/types.ts';
import type { ProjectFiles } from './types.ts';

/** So many files are best asked for together: git then reads them in one process. */
export const FILES_AT_ONCE = 200;

export async function readText(history: History, commit: string, path: string): Promise<string | undefined> {
  const bytes = await history.readFile(commit, path);
  return bytes && new TextDecoder().decode(fromUtf16(bytes));
}

/** A commit's files, with the ignored entries that the checkout provides. */
export async function filesOf(
  workspace: Pick<Workspace, 'history' | 'provided'>,
  commit: string,
): Promise<ProjectFiles> {
  const [tracked, provided] = await Promise.all([workspace.history.listFiles(commit), workspace.provided()]);
  const present = new Set(tracked);
  return {
    paths: [...tracked, ...provided],
    read: async (path) => (present.has(path) ? readText(workspace.history, commit, path) : undefined),
  };
}
