// A commit of nothing but prose is common, and must not wait for the judge to load and find nothing to do.
import type { Environment } from '../agent/environment.ts';
import { bearingIn } from '../checks/bearing.ts';
import { chooseChecks } from '../checks/choose.ts';
import { isProse } from '../checks/coverage/source-files.ts';
import { filesOf } from '../checks/project-files.ts';
import { openHistory } from '../workspace/git/history.ts';
import { providedIn, scanCheckout } from '../workspace/snapshot/scan.ts';
import type { Staged } from '../workspace/snapshot/staged.ts';

/** Whether only prose is staged, and the project has checks of which none bears on it. */
export async function isUncheckedProse(
  { project, settings }: Environment,
  { tree, changes }: Staged,
): Promise<boolean> {
  const paths = changes.map(({ path }) => path);
  if (!paths.length || !paths.every(isProse)) return false;
  // Only the finding of checks looks at ignored folders.
  const provided = async () => (settings.checks ? [] : providedIn(project, await scanCheckout(project, () => false)));
  const history = await openHistory(project);
  const files = await filesOf({ history, provided }, tree);
  const checks = await chooseChecks(settings.checks, files);
  const borne = await Promise.all(checks.map(bearingIn({ history, tree, files, paths })));
  return checks.length > 0 && !borne.flat().length;
}
