import { isIP } from 'node:net';
import { closest, distance } from 'fastest-levenshtein';
import { pathMatcher } from '../core/globs.ts';
import { realFolder, whyClosed } from '../sandbox/folders.ts';
import { coversHost, parseHost } from '../sandbox/network/hosts.ts';
import type { Access, Confinement } from '../sandbox/types.ts';
import { hasOpenQuote, isVerbatim, patternWords } from './patterns.ts';

const NAMED_GRANTS = ['network', 'host', 'secrets', 'unconfined', 'test-changes', 'known-failures'];

/** Grants that say what the gate may let pass: `test-changes:<glob>` and `doubt:<kind>`. */
const PROOF_GRANT = /^(test-changes|doubt):(.*)$/s;

const DOUBT_KINDS = [
  'always-equal',
  'challenged',
  'detects-tests',
  'dropped-test',
  'silenced-diagnostic',
  'stub',
  'swallowed-exception',
  'test-literals',
  'weakened-assertion',
];

/** The grants that let changed expectations in these files pass. Empty if some file has none. */
export function grantsForTestChanges(files: string[], allow: string[]): string[] {
  if (allow.includes('test-changes')) return ['test-changes'];
  const narrowed = allow.filter((grant) => grant.startsWith('test-changes:'));
  const isCovered = pathMatcher(narrowed.map((grant) => grant.slice('test-changes:'.length)));
  return files.length > 0 && files.every(isCovered) ? narrowed : [];
}

/** The `test-changes:<glob>` rule that denies one of these files, whatever is granted. */
export function denialOfTestChanges(files: string[], deny: string[]): string | undefined {
  return deny.find(
    (rule) => rule.startsWith('test-changes:') && files.some((file) => grantsForTestChanges([file], [rule]).length),
  );
}

/** The grants that no rule denies. To deny `test-changes` or `network` denies its narrower forms too. */
export function heldGrants({ allow, deny }: { allow: string[]; deny: string[] }): string[] {
  return allow.filter((grant) => !deny.some((rule) => includesGrant(rule, grant)));
}

/** Whether `wide` is that grant, or gives all that it gives. */
export function includesGrant(wide: string, narrow: string): boolean {
  if (wide === narrow || wide === /^(test-changes|doubt|network):/.exec(narrow)?.[1]) return true;
  const [outer, inner] = [hostOf(wide), hostOf(narrow)];
  if (outer && inner) return coversHost(outer, inner);
  const [parent, child] = [folderOf(wide), folderOf(narrow)];
  return Boolean(parent && child && `${child}/`.startsWith(`${parent}/`));
}

export function hostOf(grant: string): string | undefined {
  const host = /^network:(.+)/.exec(grant)?.[1];
  return host && parseHost(host) ? host : undefined;
}

/** The folder's real path. */
export function folderOf(grant: string): string | undefined {
  const given = /^folder:((?:~|~?\/.*))$/.exec(grant)?.[1];
  return given && realFolder(given);
}

/** Why a `folder:` grant cannot be given, if it is one. */
export function faultOfFolder(grant: string): string | undefined {
  const folder = folderOf(grant);
  const why = folder && whyClosed(folder);
  return why ? `${folder} ${why}. Name a folder of ordinary files, or use \`host\`.` : undefined;
}

export function portOf(grant: string): number | undefined {
  const port = Number(/^port:([1-9]\d*)$/.exec(grant)?.[1]);
  return port <= 65535 ? port : undefined;
}

export function addressOf(grant: string): string | undefined {
  const address = /^address:(.+)/.exec(grant)?.[1];
  return address && isIP(address) ? address : undefined;
}

/** `server__tool`, with `*` for any characters of the tool's name. */
export function isToolGrant(grant: string): boolean {
  return /^[\w-]+__[\w.*-]+$/.test(grant);
}

export function isCommandPattern(grant: string): boolean {
  return (
    !NAMED_GRANTS.includes(grant) &&
    !PROOF_GRANT.test(grant) &&
    !portOf(grant) &&
    !addressOf(grant) &&
    !hostOf(grant) &&
    !folderOf(grant) &&
    !isToolGrant(grant)
  );
}

/** One word is a command pattern too, so only a near miss counts as a slip. */
function intendedName(word: string): string | undefined {
  const name = closest(word, NAMED_GRANTS);
  const letters = (text: string) => [...text].sort().join('');
  const isNear = distance(word, name) <= (name.length > 4 ? 2 : 1) || letters(word) === letters(name);
  return isNear ? name : undefined;
}

/** What is wrong with a grant that a user typed, if anything. */
export function checkGrant(grant: string): string | undefined {
  const fault = (remedy: string) => `"${grant}" is not a grant. ${remedy}`;
  const [, family, subject = ''] = PROOF_GRANT.exec(grant) ?? [];
  if (family === 'test-changes' && !subject.trim()) return fault('Name the files, as in test-changes:test/api/**.');
  if (/^doubts?$/.test(family ?? grant) && !DOUBT_KINDS.includes(subject))
    return fault(`Name one kind, as in doubt:stub. The kinds are ${DOUBT_KINDS.join(', ')}.`);
  const closed = faultOfFolder(grant);
  if (closed) return fault(closed);
  if (!isCommandPattern(grant)) return undefined;
  const typed = grant.trim().toLowerCase();
  if (!typed) return fault(`Give a command pattern such as "npm install *", port:N, or ${NAMED_GRANTS.join(', ')}.`);
  if (/^(?:ports?(?:$|[:=]| ?\d)|\d+$)/.test(typed)) return fault('Name one port from 1 to 65535, as in port:5432.');
  if (typed.startsWith('address:')) return fault('Name one IP address, as in address:10.0.0.5.');
  if (typed.startsWith('network:'))
    return fault(
      'Name one host and no URL, as in network:example.com, network:*.example.com or network:10.0.0.5:8080.',
    );
  if (typed.startsWith('folder:')) return fault('Give a path from / or ~, as in folder:~/reports.');

  const name = intendedName(typed);
  if (name) return fault(`Did you mean "${name}"?`);
  const [first = ''] = typed.split(/[,:=]/);
  if (NAMED_GRANTS.includes(first)) return fault(`"${first}" stands alone: give each grant separately.`);
  if (/^\w+\(.*\)$/.test(typed)) return fault('Write the command itself, as in "npm install *".');
  if (!isVerbatim(grant)) return hasOpenQuote(grant) ? fault('Close its quote.') : undefined;
  if (!patternWords(grant).includes('*')) return undefined;
  return fault('A pattern fits one command, with no operator such as | or &&. Give one for each part.');
}

/** For a grant that is a plain name. */
export function isGranted(grant: string, { allow, deny }: { allow: string[]; deny: string[] }): boolean {
  return allow.includes(grant) && !deny.includes(grant);
}

export function whyUnconfined({ remedy }: Confinement): string {
  return `Commands cannot be confined here, so they would run with all your rights. ${remedy}`;
}

/** What every confined command gets, checks included. */
export function standingAccess(allow: string[], deny: string[]): Access {
  const held = heldGrants({ allow, deny });
  const hosts = [...new Set(held.flatMap((grant) => hostOf(grant) ?? []))];
  const closedHosts = deny.flatMap((grant) => hostOf(grant) ?? []);
  return {
    network: held.includes('network'),
    ports: [...new Set(held.flatMap((grant) => portOf(grant) ?? []))],
    secrets: held.includes('secrets'),
    ...(hosts.length > 0 && { hosts }),
    ...(closedHosts.length > 0 && { closedHosts }),
  };
}
