import { changeOf } from '../../../app/deliver.ts';
import { changedTask, chooseRun, hasChange } from '../../../app/stored-runs.ts';
import { lines } from '../../../report/lines.ts';
import { linesOfPatch } from '../../../report/patch-text.ts';
import { print } from '../../../report/print.ts';
import { differencesOf } from '../../../workspace/apply/apply.ts';
import { editsOf } from '../../../workspace/edits.ts';
import { openHistory } from '../../../workspace/git/history.ts';
import type { Flags } from '../flags.ts';
import { projectToRead } from '../project.ts';

export async function diff([prefix]: string[], flags: Flags): Promise<undefined> {
  const project = await projectToRead(flags);
  const stored = chooseRun(project, prefix, hasChange, 'No run here has changed anything.');
  const task = changedTask(stored);
  const change = changeOf(stored.run, task);
  await differencesOf(project, change);
  const { base, commit } = editsOf(change);
  const { isTTY } = process.stdout;
  const patch = await (await openHistory(project)).patch(base, commit, { binary: !isTTY });
  // A pipe gets nothing but the patch.
  print(change.effects?.summary.flatMap((text) => lines('plain', text)) ?? [], isTTY ? process.stdout : process.stderr);
  if (isTTY) print(linesOfPatch(patch.toString()));
  else process.stdout.write(patch);
}
