import { keyOf } from '../choose.ts';
import type { Comparison } from '../compare.ts';
import { dependencyKey } from '../installer.ts';
import { mayHoldSettings } from '../runner-settings.ts';
import { isTestFile } from '../test-files.ts';
import type { Check, ProjectFiles } from '../types.ts';
import { detectChecks } from './detect.ts';

export interface Detected {
  found: Check[];
  /** Checks from the start that nothing replaced, though their folder is still there. */
  dropped: Check[];
}

/** A later tree's own manifests say how it is checked, since that is what the user will run. */
export async function detectAgain(checks: Check[], files: ProjectFiles): Promise<Detected> {
  const isAlike = (a: Check, b: Check) => a.kind === b.kind && a.cwd === b.cwd && a.toolchain === b.toolchain;
  const isAmong = (list: Check[], check: Check) => list.some((each) => keyOf(each) === keyOf(check));
  // Belay's guess at a runner must not cover for a test script that was emptied.
  const coversForScript = (check: Check) =>
    !check.source &&
    check.kind === 'test' &&
    checks.some((old) => isAlike(old, check) && old.source?.endsWith('package.json'));
  // What was chosen among the same commands at the start stays chosen.
  const asChosen = (check: Check) =>
    checks.find(
      (old) =>
        keyOf({ ...old, command: old.whole ?? old.command }) === keyOf(check) ||
        (old.insteadOf === check.command && check.alternatives?.some((each) => keyOf(each) === keyOf(old))),
    ) ?? check;
  const detected = (await detectChecks(files))
    .map(asChosen)
    .filter((check) => checks.includes(check) || !coversForScript(check));

  const gone = new Set(checks.filter((old) => !isAmong(detected, old)));
  const found = detected.map((check) => {
    if (isAmong(checks, check)) return check;
    const replaces = [...gone].find((old) => isAlike(old, check));
    if (replaces) gone.delete(replaces);
    return { ...check, alternatives: undefined, isNew: true, replaces };
  });
  // What the checkout provides, such as `node_modules/`, stays behind when a folder moves.
  const ownFiles = files.paths.filter((file) => !file.endsWith('/'));
  const hasFolder = ({ cwd }: Check) => !cwd || ownFiles.some((file) => file.startsWith(`${cwd}/`));
  return { found, dropped: [...gone].filter(hasFolder) };
}

/** Whether changing these files could change which checks are detected. */
export function mayChangeChecks(checks: Check[], changed: string[]): boolean {
  const hasTests = checks.some(({ kind }) => kind === 'test');
  const isManifest = (file: string) => mayHoldSettings(file) || dependencyKey(file, '') !== undefined;
  return changed.some((file) => isManifest(file) || (!hasTests && isTestFile(file)));
}

/** A new check whose program the machine lacks is nothing that the task broke. */
export function wasNeverInstalled({ check, run }: Comparison): boolean {
  return Boolean(check.isNew) && !check.replaces && run.status === 'missing';
}
