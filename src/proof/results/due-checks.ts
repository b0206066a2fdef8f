import { keyOf } from '../../checks/choose.ts';
import { scopeOf } from '../../checks/packages.ts';
import { filesOf } from '../../checks/project-files.ts';
import type { Check } from '../../checks/types.ts';
import type { Candidate } from '../types.ts';
import { type Subject, sparedByProse } from './prose.ts';

/** The checks as a change needs them, and which it does not need. A `fix` needs all, and so does one that was asked for. */
export async function checksFor(subject: Subject): Promise<{ checks: Check[] } & Pick<Candidate, 'whySpared'>> {
  const { policy, changes, workspace, base, final } = subject;
  if (policy.isFix) return { checks: policy.checks, whySpared: () => undefined };
  const repository = { history: workspace.history, commit: final.commit, files: await filesOf(workspace, base.commit) };
  const { checks, isAffected } = await scopeOf(
    changes.map(({ path }) => path),
    policy.checks,
    repository,
  );
  const byProse = await sparedByProse({ ...subject, policy: { ...policy, checks } });
  const isProse = (check: Check) => !check.accepted && byProse.has(keyOf(check));
  return { checks, whySpared: (check) => (isProse(check) ? 'prose' : isAffected(check) ? undefined : 'unaffected') };
}
