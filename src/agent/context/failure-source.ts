// The source lines around a failure, which the model would otherwise spend its next step reading.
import type { CheckReport, Failure } from '../../core/events.ts';
import { fitting, isBinary, splitLines, textOf } from '../../tools/files/file-text.ts';
import { numbered } from '../../tools/files/line-numbers.ts';
import type { Parts } from '../parts.ts';

const MOST_PLACES = 3;
const LINES_AROUND = 4;
const LONGEST_LINE = 200;

/** Where it was thrown, if that is in another file, and then where it was reported. */
export function placesOf({ file, line, message }: Failure): { file: string; line: number }[] {
  const [, origin, at] = /\(at (.+):(\d+)\)$/.exec(message) ?? [];
  return [...(origin ? [{ file: origin, line: Number(at) }] : []), ...(file && line ? [{ file, line }] : [])];
}

/** Old failures matter only while the task has caused none. */
function failuresIn(checks: CheckReport[]): Failure[] {
  const caused = new Set(checks.flatMap(({ broken, newFailing }) => [...broken, ...newFailing]));
  return checks.flatMap(({ failures }) => failures).filter(({ name }) => !caused.size || caused.has(name));
}

/** Shows the places of the latest failures, each once for as long as its lines stay the same. */
export async function showFailureSource({ run, task, workspace }: Parts<'run' | 'task' | 'workspace'>): Promise<void> {
  const { checks, checkedAt } = task.state;
  const { secrets, settings } = run.environment;
  // Lines have moved since an earlier checkpoint, and the user's hook may refuse to let a file be read.
  if (checkedAt !== task.head.checkpoint || settings.hooks?.beforeTool?.length) return;
  const places = failuresIn(checks).flatMap(placesOf).slice(0, MOST_PLACES);
  if (!places.length || !task.isNews(JSON.stringify([checkedAt, places]))) return;

  const { history } = await workspace;
  const excerpts: string[] = [];
  for (const { file, line } of places.filter((place) => !secrets.isSecretFile(place.file))) {
    const content = await history.readFile(task.head.commit, file).catch(() => undefined);
    if (!content || isBinary(content)) continue;
    const isNear = (number: number) => Math.abs(number - line) <= LINES_AROUND;
    const near = numbered(splitLines(textOf(content)), 1, secrets.redactor, isNear);
    const text = [file, ...fitting(near, Infinity, LONGEST_LINE)].join('\n');
    if (near.length && task.isNews(text)) excerpts.push(text);
  }
  if (excerpts.length) task.tell('failure-source', { excerpts: excerpts.join('\n') });
}
