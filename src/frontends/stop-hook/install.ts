// Writes Belay into another agent's settings, and takes it out again.
import { existsSync, mkdirSync, readFileSync, realpathSync, rmdirSync, rmSync, statSync } from 'node:fs';
import path from 'node:path';
import { findNodeAtLocation, getNodeValue, type Node } from 'jsonc-parser';
import { assetPath } from '../../core/assets.ts';
import { codeOf, messageOf, UsageError } from '../../core/errors.ts';
import { encodedLike } from '../../core/utf16.ts';
import { isWithin } from '../../sandbox/paths.ts';
import { readCache, writeCache } from '../../store/disk-cache.ts';
import { replaceFile } from '../../store/files.ts';
import { withItem, withoutItem } from '../../store/json-edit.ts';
import { projectDir } from '../../store/paths.ts';
import { parseObject, readSettingsText } from '../../store/settings/file.ts';
import { launcherScript } from '../../workspace/hook/scripts.ts';
import { commonDir } from '../../workspace/project.ts';
import type { Project } from '../../workspace/types.ts';
import { HOSTS, type Host, type HostName, type Moment, SECONDS } from './hosts.ts';

/** In git's own folder, so that the settings name no path of this machine. */
const LAUNCHERS = 'belay-agents';

/**
 * Safe to commit: it starts this clone's Belay, else the one on the PATH, else nothing. A host takes exit 2 for a
 * block, so a Belay that cannot start must never give that.
 */
function commandFor(name: HostName): string {
  const own = `$(git rev-parse --git-common-dir 2>/dev/null)/${LAUNCHERS}/${name}`;
  // Claude Code runs hooks wherever its shell has gone, which may be another repository.
  const back = name === 'claude' ? 'cd "$CLAUDE_PROJECT_DIR" 2>/dev/null; ' : '';
  return `sh -c '${back}belay=${own}; [ -x "$belay" ] || belay=$(command -v belay) || exit 0; "$belay" verify --hook ${name} || exit 1'`;
}

const LAUNCHER_WORDS = {
  writer: 'belay hook install --agent',
  ifGone: `, so this work is unproved. Run \\\`belay hook install --agent \${0##*/}\\\` again.`,
};

const jsonOf = (value: unknown) => (unit: string) => JSON.stringify(value, null, unit);

function objectIn(file: string, text: string): Node {
  const tree = parseObject(file, text);
  if (!tree) throw new Error('The text has no object.');
  return tree;
}

function isOurs(node: Node): boolean {
  const command = findNodeAtLocation(node, ['command'])?.value;
  return typeof command === 'string' && /belay.* verify\b.* --hook\b/.test(command);
}

/** The first of Belay's hooks, or the largest part of the file that holds nothing else. */
function firstOfOurs(tree: Node | undefined): Node | undefined {
  const events = (tree && findNodeAtLocation(tree, ['hooks'])?.children) ?? [];
  const entries = events.flatMap(({ children }) => children?.[1]?.children ?? []);
  const hook = entries.flatMap((entry) => findNodeAtLocation(entry, ['hooks'])?.children ?? entry).find(isOurs);
  const widened = (node: Node): Node => {
    const holder = node.parent?.children?.length === 1 ? node.parent.parent : undefined;
    if (!holder) return node;
    // A group's `matcher` means nothing once its hooks are gone.
    return widened(holder.parent && entries.includes(holder.parent) ? holder.parent : holder);
  };
  return hook && widened(hook);
}

export function withoutBelay(file: string, text: string): string {
  const ours = firstOfOurs(parseObject(file, text));
  return ours ? withoutBelay(file, withoutItem(text, ours)) : text;
}

export function withBelay(file: string, stored: string, name: HostName): string {
  const host: Host = HOSTS[name];
  let text = parseObject(file, stored) ? withoutBelay(file, stored) : `${stored.trimEnd()}\n{}\n`.trimStart();
  /** Adds the key if it is missing, and gives its value. */
  function ensure(at: string[], key: string, initial: unknown): Node {
    const parent = findNodeAtLocation(objectIn(file, text), at) as Node;
    const node = findNodeAtLocation(parent, [key]);
    if (!node) {
      text = withItem(text, parent, jsonOf(initial), key);
      return ensure(at, key, initial);
    }
    const [form, example] = Array.isArray(initial) ? ['array', 'a list'] : ['object', 'an object'];
    if (typeof initial !== 'object' || node.type === form) return node;
    throw new UsageError(`In ${file}, "${[...at, key].join('.')}" must be ${example}. Mend that first.`);
  }
  for (const [key, value] of Object.entries(host.preamble ?? {})) ensure([], key, value);
  ensure([], 'hooks', {});
  for (const [moment, event] of Object.entries(host.events)) {
    const list = ensure(['hooks'], event, []);
    text = withItem(text, list, jsonOf(host.entry(commandFor(name), SECONDS[moment as Moment])));
  }
  return text;
}

/** A host's settings file, with its byte order mark and encoding kept apart from its text. */
function openSettings({ root }: Project, name: HostName) {
  const named = path.join(root, HOSTS[name].file);
  const folder = existsSync(path.dirname(named)) ? realpathSync(path.dirname(named)) : path.dirname(named);
  const exists = existsSync(named);
  const file = exists ? realpathSync(named) : path.join(folder, path.basename(named));
  if (!isWithin(file, root))
    throw new UsageError(`${named} is a link that leads out of the project, so a hook there would serve others too.`);
  const stored = readSettingsText(file);
  const mark = stored.startsWith('\ufeff') ? '\ufeff' : '';
  return {
    file: named,
    exists,
    text: stored.slice(mark.length),
    /** Undefined removes the file. */
    save(text: string | undefined) {
      try {
        if (text === undefined) return removeWithFolder(file);
        mkdirSync(folder, { recursive: true });
        const content = encodedLike(exists ? readFileSync(file) : Buffer.alloc(0), Buffer.from(mark + text));
        replaceFile(file, content, exists ? statSync(file).mode : undefined);
      } catch (error) {
        throw codeOf(error) ? new UsageError(`Cannot write ${named}: ${messageOf(error)}.`) : error;
      }
    },
  };
}

function removeWithFolder(file: string): void {
  rmSync(file, { force: true });
  try {
    rmdirSync(path.dirname(file));
  } catch {
    // It holds other files.
  }
}

/** While the file is as Belay left it, this brings back the exact bytes. `before` is undefined if there was no file. */
interface Installation {
  before?: string;
  after: string;
}

const recordOf = ({ root }: Project, name: HostName) => path.join(projectDir(root), `stop-hook-${name}.json`);
const launcherOf = (project: Project, name: HostName) => path.join(commonDir(project), LAUNCHERS, name);

/** The text as it would be had Belay never been installed. Undefined where there would be no file. */
function originalOf(project: Project, name: HostName, { file, text, exists }: ReturnType<typeof openSettings>) {
  const installed = readCache<Installation>(recordOf(project, name));
  if (installed?.after === text) return installed.before;
  return exists ? withoutBelay(file, text) : undefined;
}

/** Gives the file that it wrote. */
export function installStopHook(project: Project, name: HostName): string {
  if (!project.isGit)
    throw new UsageError(`${project.root} is no git repository, which the stop hook needs. Run \`git init\` first.`);
  const settings = openSettings(project, name);
  const before = originalOf(project, name, settings);
  const after = withBelay(settings.file, before ?? '', name);
  const launcher = launcherOf(project, name);
  mkdirSync(path.dirname(launcher), { recursive: true });
  replaceFile(launcher, launcherScript(assetPath('bin', 'belay.js'), LAUNCHER_WORDS), 0o755);
  writeCache(recordOf(project, name), { before, after } satisfies Installation);
  if (after !== settings.text) settings.save(after);
  return settings.file;
}

/** False if there was none. */
export function uninstallStopHook(project: Project, name: HostName): boolean {
  const settings = openSettings(project, name);
  const wasInstalled = isInstalled(project, name);
  if (wasInstalled) settings.save(originalOf(project, name, settings));
  rmSync(recordOf(project, name), { force: true });
  removeWithFolder(launcherOf(project, name));
  return wasInstalled;
}

export function isInstalled(project: Project, name: HostName): boolean {
  const { file, text } = openSettings(project, name);
  return firstOfOurs(parseObject(file, text)) !== undefined;
}

/** The host's own switch that keeps every hook from running, if the project's settings have thrown it. */
export function switchedOffBy(project: Project, name: HostName): string | undefined {
  const { file, text } = openSettings(project, name);
  const { disableAllHooks, hooksConfig } = getNodeValue(objectIn(file, text));
  if (disableAllHooks === true) return 'disableAllHooks';
  return hooksConfig?.enabled === false ? 'hooksConfig.enabled' : undefined;
}
