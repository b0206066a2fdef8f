// Writes a `.git` that is no part of the user's repository, and borrows its objects.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import type { Redactor } from '../../secrets/redactor.ts';
import type { Name } from '../git/names.ts';
import { onDisk } from '../git/names.ts';
import { BELAY_IDENTITY } from '../git/store.ts';
import { commonDir } from '../project.ts';
import type { Settings } from '../state/read.ts';
import type { CheckoutState } from '../state/state.ts';
import type { Project } from '../types.ts';

export interface PrivateGit {
  state: CheckoutState;
  /** The user's objects, as whoever uses it sees them. */
  objects: string;
  settings?: Settings;
  /** More files, such as `info/exclude`. */
  files: Record<Name, string | Buffer>;
}

/** These say how git reads files and joins history. None of them names a program, or holds a secret. */
const SHARED_SETTING = new RegExp(
  '^(user\\.(name|email)|core\\.(autocrlf|eol|filemode|symlinks|ignorecase|precomposeunicode|quotepath|commentchar)|' +
    'merge\\.(conflictstyle|ff|log)|pull\\.(rebase|ff)|rebase\\.(autosquash|autostash)|fetch\\.prune|diff\\.renames|' +
    'commit\\.cleanup|init\\.defaultbranch|branch\\.autosetup(merge|rebase)|remote\\..+\\.(fetch|tagopt))$',
);

/** Git shows this where it would name the place that it could not push to. */
const NO_PUSH = 'This copy cannot push. Once the user has applied your work, push with needs host';

/** A remote's address with no user, password or query, any of which may be a token. */
export function publicUrl(url: string, redactor: Redactor): string {
  const plain = url.replace(/^([\w+]+:\/\/)[^/]*@/, '$1').replace(/[?#].*/, '');
  return /^\w+::/.test(plain) || redactor.mayContainSecret(plain) ? 'https://withheld.invalid/' : plain;
}

/** The part of the user's settings that the model's git gets. */
export function sharedSettings(settings: Settings, redactor: Redactor): Settings {
  return settings.flatMap(([key, value]): Settings => {
    const remote = /^(remote\..+)\.url$/.exec(key)?.[1];
    if (!remote) return SHARED_SETTING.test(key) ? [[key, value]] : [];
    return [
      [key, publicUrl(value, redactor)],
      [`${remote}.pushurl`, NO_PUSH],
    ];
  });
}

function configOf({ objectFormat }: Project, settings: Settings): string {
  const isOriginal = objectFormat === 'sha1';
  const all: Settings = [
    ['user.name', BELAY_IDENTITY.name],
    ['user.email', BELAY_IDENTITY.email],
    ...settings,
    ['core.repositoryformatversion', isOriginal ? '0' : '1'],
    ['core.logallrefupdates', 'true'],
    ['commit.gpgsign', 'false'],
    ['gc.auto', '0'],
  ];
  if (!isOriginal) all.push(['extensions.objectformat', objectFormat]);
  // With two values for a key, `git config key value` would refuse to set it.
  const last = new Map(all.map(([key], at) => [key, at]));
  const quoted = (text: string) => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  const entries = all.flatMap(([key, value], at) => {
    const [, section, subsection, name] = /^([^.]+)\.(?:(.*)\.)?([^.]+)$/s.exec(key) ?? [];
    if (last.get(key) !== at && name !== 'fetch') return [];
    return `[${section}${subsection ? ` ${quoted(subsection)}` : ''}]\n  ${name} = ${quoted(value)}\n`;
  });
  return entries.join('');
}

function refFiles({ refs, stashes }: CheckoutState): [Name, string][] {
  const isLoose = ([name, value]: [string, string]) => name === 'HEAD' || value.startsWith('ref: ');
  const packed = [...refs].flatMap((ref) => (isLoose(ref) ? [] : `${ref[1]} ${ref[0]}\n`));
  const files = [...refs].filter(isLoose).map(([name, value]): [Name, string] => [name, `${value}\n`]);
  const ids = [...stashes.keys()];
  const who = `${BELAY_IDENTITY.name} <${BELAY_IDENTITY.email}> ${Math.floor(Date.now() / 1000)} +0000`;
  const log = ids.map((id, at) => `${ids[at - 1] ?? '0'.repeat(id.length)} ${id} ${who}\t${stashes.get(id)}\n`);
  if (ids.length) files.push(['refs/stash', `${ids.at(-1)}\n`], ['logs/refs/stash', log.join('')]);
  return [...files, ['packed-refs', packed.join('')]];
}

/** It has no index yet. */
export function writePrivateGit(project: Project, dir: string, { state, objects, settings = [], files }: PrivateGit) {
  for (const folder of ['refs', 'hooks']) mkdirSync(path.join(dir, folder), { recursive: true });
  const shallow = path.join(commonDir(project), 'shallow');
  const all = {
    ...Object.fromEntries(refFiles(state)),
    ...Object.fromEntries(Array.from(state.operation, ([name, text]) => [name, Buffer.from(text, 'latin1')])),
    config: configOf(project, [...settings, ...state.upstreams]),
    'objects/info/alternates': `${objects}\n`,
    ...(existsSync(shallow) && { shallow: readFileSync(shallow) }),
    ...files,
  };
  for (const [name, content] of Object.entries(all)) {
    mkdirSync(onDisk(dir, path.dirname(name)), { recursive: true });
    writeFileSync(onDisk(dir, name), content);
  }
}
