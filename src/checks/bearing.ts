// Which changed files a check bears on.
import { borneBy } from './choose.ts';
import { CODE } from './detect/ecosystem.ts';
import { kindOf, readManifest } from './detect/scripts.ts';
import type { Check, ProjectFiles } from './types.ts';

const TEST_COMMAND = /\b(pytest|unittest|(go|cargo|mvnw?|gradlew?|make) test)\b/;

/** Those of a commit's files that a check bears on. Prose bears on no test, however the test was named. */
export async function bearingOn(check: Check, staged: string[], files: ProjectFiles): Promise<string[]> {
  if (check.when === 'gate') return [];
  if (check.files) return borneBy(check, staged);
  const code = borneBy({ ...check, files: CODE }, staged);
  return code.length === staged.length || (await readsOnlyCode(check, files)) ? code : staged;
}

export async function readsOnlyCode(check: Check, files: ProjectFiles): Promise<boolean> {
  const { scripts } = await readManifest(files, check.cwd);
  const kind = check.kind === 'other' ? kindOf(check.command, scripts) : check.kind;
  return kind === 'test' || kind === 'types' || TEST_COMMAND.test(check.command);
}
