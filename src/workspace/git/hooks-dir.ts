import path from 'node:path';
import type { Project } from '../types.ts';
import { launch, line, userEnvironment } from './git.ts';

/** Where the user's hooks are. `userGit` cannot say, since it switches them off. */
export async function hooksDir({ root }: Project): Promise<string> {
  const asking = launch('git', ['rev-parse', '--git-path', 'hooks'], { cwd: root, env: userEnvironment() });
  return path.resolve(root, await line(asking));
}
