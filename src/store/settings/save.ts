import { existsSync, realpathSync, statSync } from 'node:fs';
import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { parseTree } from 'jsonc-parser';
import { codeOf, messageOf, UsageError } from '../../core/errors.ts';
import { makePrivateDir, replaceFile } from '../files.ts';
import { withItem, withoutItem, withValue } from '../json-edit.ts';
import { parseSettings, projectSettingsPath, readSettings, readSettingsText, userSettingsPath } from './file.ts';
import type { SettingsFile } from './schema.ts';
import { grantTrust, sensitiveKeysOf, trustOf } from './trust.ts';

/** With `notes`, each item of a list gets a comment above it, and its own lists stay on one line. */
function toJson(value: unknown, indent: string, notes?: string[]): string {
  if (!notes || !Array.isArray(value)) return JSON.stringify(value, null, indent);
  const compact = (item: unknown) => JSON.stringify(item, null, indent).replace(/\[\n[\s\S]*?\n\s*\]/g, joinLines);
  const joinLines = (list: string) => list.replace(/,\n\s*/g, ', ').replace(/\n\s*/g, '');
  const items = value.map((item, index) => `// ${notes[index]}\n${compact(item)}`);
  return `[\n${items.join(',\n').replace(/^/gm, indent)}\n]`;
}

/** Valid settings text with one top-level key set, or with `undefined` removed, and all else as it was. */
export function withSetting(text: string, key: string, value: unknown, notes?: string[]): string {
  const eol = text.includes('\r\n') ? '\r\n' : '\n';
  const object = parseTree(text, [], { allowTrailingComma: true });
  if (!object) return withSetting(`${text.trimEnd()}${eol}{}${eol}`.trimStart(), key, value, notes);

  const entry = object.children?.find((child) => child.children?.[0]?.value === key);
  if (value === undefined) return entry ? withoutItem(text, entry) : text;
  const json = (unit: string) => toJson(value, unit, notes);
  const old = entry?.children?.[1];
  return old ? withValue(text, old, json) : withItem(text, object, json, key);
}

/** Sets one key, or with `undefined` removes it. The file keeps its comments, line ends and byte order mark, in UTF-8. */
export function saveSetting<Key extends keyof SettingsFile>(
  file: 'user' | { root: string },
  key: Key,
  value: SettingsFile[Key],
  notes?: string[],
): void {
  const named = file === 'user' ? userSettingsPath() : projectSettingsPath(file.root);
  const target = existsSync(named) ? realpathSync(named) : named;
  if (file !== 'user' && target !== named && !target.startsWith(realpathSync(file.root) + path.sep)) {
    throw new UsageError(`${named} is a link that leads out of the project. Set "${key}" in it yourself.`);
  }

  const stored = readSettingsText(target);
  const mark = stored.startsWith('\ufeff') ? '\ufeff' : '';
  const text = stored.slice(mark.length);
  const before = parseSettings(named, text);
  const edited = withSetting(text, key, value, notes);
  const after = parseSettings(named, edited);
  try {
    makePrivateDir(path.dirname(target));
    replaceFile(target, mark + edited, statSync(target, { throwIfNoEntry: false })?.mode);
  } catch (error) {
    throw codeOf(error) ? new UsageError(`Cannot save "${key}" in ${named}: ${messageOf(error)}.`) : error;
  }

  // The user's own change needs no fresh trust, but it must not vouch for what others wrote.
  if (file === 'user' || !sensitiveKeysOf(after).length) return;
  if (!sensitiveKeysOf(before).length || trustOf(file.root, before) === 'trusted') grantTrust(file.root, after);
}

/** Adds to the project's `knownFailures`. `isStale` picks those to take out. */
export function saveKnownFailures(
  root: string,
  names: string[],
  isStale: (name: string) => boolean = () => false,
): void {
  const earlier = readSettings(projectSettingsPath(root)).knownFailures ?? [];
  const all = [...new Set([...earlier.filter((name) => !isStale(name)), ...names])];
  if (!isDeepStrictEqual(all, earlier)) saveSetting({ root }, 'knownFailures', all.length ? all : undefined);
}
