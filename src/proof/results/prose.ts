// A change to prose runs no test, unless something reads that prose.

import { isUnreadProse, readsOnlyCode } from '../../checks/bearing.ts';
import { borneBy, keyOf } from '../../checks/choose.ts';
import { filesOf } from '../../checks/project-files.ts';
import type { Candidate } from '../types.ts';

export type Subject = Pick<Candidate, 'policy' | 'workspace' | 'base' | 'final' | 'changes'>;

/** The keys of the checks that a change of nothing but prose does not need. */
export async function sparedByProse(subject: Subject): Promise<Set<string>> {
  const { policy, changes, workspace, final } = subject;
  const spared = new Set<string>();
  // A commit's checks are chosen one by one, by what they bear on.
  if (policy.scope === 'commit') return spared;
  const files = await filesOf(workspace, final.commit);
  const paths = changes.map((change) => change.path);
  if (!(await isUnreadProse({ history: workspace.history, tree: final.tree, files, paths }))) return spared;
  for (const check of policy.checks) {
    const isUnmoved = check.files ? !borneBy(check, paths).length : await readsOnlyCode(check, files);
    if (isUnmoved && check.origin !== 'flag') spared.add(keyOf(check));
  }
  return spared;
}
