// Git as the user would run it, with their hooks, their signing program and their terminal.
import { readFileSync } from 'node:fs';
import { Socket } from 'node:net';
import { UsageError } from '../../core/errors.ts';
import { replaceFile } from '../../store/files.ts';
import { type Git, line, unlessRefused, userEnvironment } from '../git/git.ts';

export interface PorcelainOptions {
  env?: Record<string, string>;
  signal?: AbortSignal;
}

export type RunHook = (name: string, ...args: string[]) => Promise<unknown>;

/** `git hook run` needs git 2.36. As an alias, this gets the environment that git gives a hook. */
const RUN_HOOK_ALIAS =
  'alias.run-hook=!f() { hook=$(git rev-parse --git-path "hooks/$1"); shift; [ ! -x "$hook" ] || exec "$hook" "$@"; }; f';

export async function porcelain(dir: string, { env: extra, signal }: PorcelainOptions = {}) {
  const { simpleGit } = await import('simple-git');
  const env = { ...userEnvironment(), ...extra };
  const git = simpleGit({
    baseDir: dir,
    abort: signal,
    // The environment is the user's own, and the arguments are Belay's.
    allowEnvironment: Object.keys(env),
    allowConfig: ['*'],
    unsafe: { allowUnsafeConfigEnvCount: true },
    // By default a git that fails in silence, or is killed, would count as a success.
    errors: (error, { exitCode, stdOut, stdErr }) => (exitCode === 0 ? error : Buffer.concat([...stdOut, ...stdErr])),
  });
  // A hook may leave a process behind that holds git's pipes, and would keep Belay from exiting.
  return git.env(env).outputHandler((_, ...pipes) => {
    for (const pipe of pipes) if (pipe instanceof Socket) pipe.unref();
  });
}

/** Gives a function that runs one of the user's hooks, if they have it, and throws its output if it fails. */
export async function hookRunner(dir: string, options: PorcelainOptions): Promise<RunHook> {
  const git = await porcelain(dir, { ...options, env: { ...options.env, GIT_EDITOR: ':' } });
  return (name, ...args) => git.raw('-c', RUN_HOOK_ALIAS, 'run-hook', name, ...args);
}

export async function isSet(git: Git, key: string): Promise<boolean> {
  return (await unlessRefused(line(git(['config', '--type=bool', key])))) === 'true';
}

/** The message as `git commit -m` stores it. */
async function cleanUp(git: Git, message: Buffer): Promise<Buffer> {
  const mode = await unlessRefused(line(git(['config', 'commit.cleanup'])));
  if (mode === 'verbatim') return message;
  return git(['stripspace', ...(mode === 'strip' ? ['--strip-comments'] : [])], { input: message });
}

/** Hands a message to the hooks in `file`, and gives what they leave there. */
export async function hookedMessage(git: Git, runHook: RunHook, file: string, message: Buffer): Promise<Buffer> {
  replaceFile(file, await cleanUp(git, message));
  await runHook('prepare-commit-msg', file, 'message');
  await runHook('commit-msg', file);
  const text = await cleanUp(git, readFileSync(file));
  if (!text.toString().trim()) throw new UsageError('The commit message is empty.');
  replaceFile(file, text);
  return text;
}
