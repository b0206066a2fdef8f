import { changeOf } from '../agent/deliver.ts';
import { revealed } from '../core/text.ts';
import type { Line, Tone } from '../report/lines.ts';
import { print } from '../report/print.ts';
import { differencesOf } from '../workspace/apply.ts';
import { openHistory } from '../workspace/history.ts';
import type { Flags } from './flags.ts';
import { projectOf } from './project.ts';
import { changedTask, chooseRun, hasChange } from './stored.ts';

const TONES: Record<string, Tone> = { '+': 'good', '-': 'bad', '@': 'dim', '\\': 'dim' };

/** Control characters are spelled out, so that nothing in a file can hide a line from its reviewer. */
function linesOfPatch(patch: string): Line[] {
  let isHeader = true;
  return patch
    .split('\n')
    .slice(0, -1)
    .map((text) => {
      if (text.startsWith('diff ')) isHeader = true;
      if (text.startsWith('@@')) isHeader = false;
      return { tone: isHeader ? 'warn' : (TONES[text.charAt(0)] ?? 'plain'), text: revealed(text) };
    });
}

export async function diff([prefix]: string[], flags: Flags): Promise<undefined> {
  const project = await projectOf(flags);
  const stored = chooseRun(project, prefix, hasChange, 'No run here has changed anything.');
  const change = changeOf(stored.run, changedTask(stored));
  await differencesOf(project, change);
  const { isTTY } = process.stdout;
  const patch = await (await openHistory(project)).patch(change.base, change.commit, { binary: !isTTY });
  if (isTTY) print(linesOfPatch(patch.toString()));
  else process.stdout.write(patch);
}
