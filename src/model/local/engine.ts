// node-llama-cpp is far larger than Belay, so it is no dependency: it is installed for those who want it.
import { existsSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { execa } from 'execa';
import { ServiceError, UsageError } from '../../core/errors.ts';
import { printable } from '../../core/text.ts';
import { dataDir } from '../../store/paths.ts';

export const ENGINE_VERSION = '3.21.1';

/** Vulkan serves the GPUs of every maker, at a fraction of the size of the CUDA build. */
const BUILDS: Record<string, string[]> = {
  'linux x64': ['linux-x64', 'linux-x64-vulkan'],
  'linux arm64': ['linux-arm64'],
  'darwin arm64': ['mac-arm64-metal'],
  'darwin x64': ['mac-x64'],
};

export const engineDir = (): string => path.join(dataDir(), `engine-${ENGINE_VERSION}`);

export const hasEngine = (): boolean => existsSync(engineDir());

function manifest(): string {
  const machine = `${process.platform} ${process.arch}`;
  const builds = BUILDS[machine]?.map((build) => `@node-llama-cpp/${build}`);
  if (!builds) throw new UsageError(`The local engine has no build for ${machine}. Use a server, such as Ollama.`);
  const dependencies = Object.fromEntries(['node-llama-cpp', ...builds].map((name) => [name, ENGINE_VERSION]));
  return JSON.stringify({ private: true, dependencies });
}

/** With the user's own npm and registry, and without any package's install script. It appears whole or not at all. */
export async function installEngine(signal: AbortSignal): Promise<void> {
  const draft = `${engineDir()}.part`;
  rmSync(draft, { recursive: true, force: true });
  mkdirSync(draft, { recursive: true });
  writeFileSync(path.join(draft, 'package.json'), manifest());
  const flags = ['--prefix', draft, '--omit=optional', '--ignore-scripts', '--no-audit', '--no-fund'];
  const options = { cwd: draft, stdin: 'ignore', cancelSignal: signal, reject: false } as const;
  const { failed, code, stderr } = await execa('npm', ['install', ...flags], options);
  if (!failed) return renameSync(draft, engineDir());

  rmSync(draft, { recursive: true, force: true });
  signal.throwIfAborted();
  if (code === 'ENOENT') throw new ServiceError('The local engine is installed with npm, which is not on the PATH.');
  const said = printable(stderr).trim().split('\n').slice(0, 6).join('\n');
  throw new ServiceError(`npm could not install the local engine. Check your network and npm’s registry.\n${said}`);
}
