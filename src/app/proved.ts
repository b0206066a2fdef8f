// The receipts of changes that `verify` has just proved, so that asking again runs nothing.
import path from 'node:path';
import type { Environment } from '../agent/environment.ts';
import { surroundingsOf } from '../checks/cache.ts';
import type { Receipt } from '../core/events.ts';
import { standingAccess } from '../policy/grants.ts';
import { FolderCache } from '../store/disk-cache.ts';
import { projectDir } from '../store/paths.ts';
import type { Workspace } from '../workspace/types.ts';

/** A program that was upgraded in place shows in no key, so a proof is not trusted for long. */
const LIFE_MS = 3600 * 1000;
const SET_BY_THE_SHELL = ['_', 'PWD', 'OLDPWD', 'SHLVL'];

export interface Proved {
  receipt?: Receipt;
  /** Keeps a receipt that is `verified`. Any other replaces it with none. */
  note(receipt: Receipt): void;
}

/** `question` is all else that the verdict depends on: the two trees, and what is asked of them. */
export async function openProved(
  { project, settings, confinement }: Environment,
  workspace: Workspace,
  question: unknown,
): Promise<Proved> {
  const { network, ports, secrets, hosts } = standingAccess(settings.allow, settings.deny);
  // Such checks can depend on what no key holds.
  if (network || ports.length || secrets || hosts) return { note() {} };

  const cache = new FolderCache<Receipt>(path.join(projectDir(project.root), 'proved'));
  const variables = Object.entries(process.env).filter(([name]) => !SET_BY_THE_SHELL.includes(name));
  const surroundings = await surroundingsOf(project.root, settings, workspace);
  // The bundle's file names change with its code.
  const key = [import.meta.url, question, settings, confinement.kind, surroundings, variables.sort()];
  const known = cache.get(key);
  return {
    receipt: Date.now() - Date.parse(known?.provedAt ?? '') < LIFE_MS ? known : undefined,
    note: (receipt) =>
      cache.set(key, receipt.outcome === 'verified' ? { ...receipt, provedAt: new Date().toISOString() } : undefined),
  };
}
