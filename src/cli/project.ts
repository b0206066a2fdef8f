import { lines } from '../report/lines.ts';
import { print } from '../report/print.ts';
import { recoverInterrupted } from '../workspace/apply.ts';
import { openProject } from '../workspace/project.ts';
import type { Project } from '../workspace/types.ts';
import type { Flags } from './flags.ts';

/** The project that a command works on, with any apply or undo that was cut short put right. */
export async function projectOf(flags: Pick<Flags, 'C'>): Promise<Project> {
  const project = await openProject(flags.C ?? '.');
  const recovered = await recoverInterrupted(project);
  if (recovered) print(lines('warn', `! ${recovered}`), process.stderr);
  return project;
}
