// A checkout, beside its files, as a value. The user has one and a task has another. To apply, to undo and to carry
// work into the next task are all the same three-way merge of such values (merge.ts).
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import path from 'node:path';
import { ServiceError } from '../../core/errors.ts';
import { readTextIfPresent, writePrivateFile } from '../../store/files.ts';
import { runDir } from '../../store/paths.ts';
import { type Entry, nullId, treeEntries } from '../git/entries.ts';
import { joinRecords } from '../git/names.ts';
import { rawGit } from '../git/store.ts';
import type { CheckoutState, Project, Table } from '../types.ts';

export type { CheckoutState, Table };

/** In place of a path's rows, after `git add --intent-to-add`. */
export const INTENT_TO_ADD = 'intent';
export const OBJECT_ID = /^[\da-f]{40}([\da-f]{24})?$/;
export const PARTS = ['refs', 'staged', 'operation', 'stashes', 'upstreams', 'folders'] as const;

export function stateWith(parts: Partial<Record<keyof CheckoutState, Iterable<[string, string]>>>): CheckoutState {
  const table = (part: keyof CheckoutState) => new Map(parts[part]);
  return {
    refs: table('refs'),
    staged: table('staged'),
    operation: table('operation'),
    stashes: table('stashes'),
    upstreams: table('upstreams'),
    folders: table('folders'),
  };
}

export interface Change {
  key: string;
  before?: string;
  after?: string;
}

export function changesIn(from: Table, to: Table): Change[] {
  const keys = [...new Set([...from.keys(), ...to.keys()])].filter((key) => from.get(key) !== to.get(key));
  return keys.map((key) => ({ key, before: from.get(key), after: to.get(key) }));
}

export function put(table: Table, key: string, value: string | undefined): void {
  if (value === undefined) table.delete(key);
  else table.set(key, value);
}

export function isSameState(a: CheckoutState, b: CheckoutState): boolean {
  return PARTS.every((part) => !changesIn(a[part], b[part]).length);
}

/** The full name of the branch that HEAD is on. */
export function branchOf({ refs }: CheckoutState): string | undefined {
  return /^ref: (.*)/.exec(refs.get('HEAD') ?? '')?.[1];
}

/** Undefined before the first commit. */
export function headOf(state: CheckoutState): string | undefined {
  return state.refs.get(branchOf(state) ?? 'HEAD');
}

export function movesHead(from: CheckoutState, to: CheckoutState): boolean {
  return branchOf(from) !== branchOf(to) || headOf(from) !== headOf(to);
}

export function shortName(ref: string): string {
  return ref.replace(/^refs\/(heads|tags|remotes)\//, '');
}

export function isRemoteRef(ref: string): boolean {
  return ref.startsWith('refs/remotes/');
}

/** The commits that the operation in progress holds on to, in those of its files whose names fit. */
export function operationIds({ operation }: CheckoutState, names = /(_HEAD|orig-head|onto|autostash)$/i): string[] {
  const texts = [...operation].flatMap(([name, text]) => (names.test(name) ? text : []));
  return texts.flatMap((text) => text.split('\n')).filter((id) => OBJECT_ID.test(id));
}

/** Every commit and tag that the state names. */
export function tipsOf(state: CheckoutState): string[] {
  const ids = [...state.refs.values()].filter((value) => OBJECT_ID.test(value));
  return [...new Set([...ids, ...state.stashes.keys(), ...operationIds(state)])];
}

export function rowOf({ mode, id }: Entry): string {
  return `${mode} ${id} 0`;
}

/** One entry for a staged file, and up to three for one in conflict. */
export function entriesIn(rows = ''): (Entry & { stage: string })[] {
  return Array.from(rows.matchAll(/^(\d+) (\w+) (\d)$/gm), ([, mode = '', id = '', stage = '']) => ({
    mode,
    id,
    stage,
  }));
}

export function isUnmerged(rows: string | undefined): boolean {
  return entriesIn(rows).some(({ stage }) => stage !== '0');
}

/** The input of `git update-index -z --index-info` that gives each path exactly these rows. */
export function indexRows({ objectFormat }: Project, rowsByName: Iterable<[string, string | undefined]>): Buffer {
  const all = [...rowsByName];
  const removals = all.map(([name]) => `0 ${nullId(objectFormat)}\t${name}`);
  const rows = all.flatMap(([name, text]) =>
    entriesIn(text).map(({ mode, id, stage }) => `${mode} ${id} ${stage}\t${name}`),
  );
  return joinRecords([...removals, ...rows]);
}

async function rowsOfCommit(project: Project, commit: string | undefined): Promise<Table> {
  const entries = commit ? await treeEntries(rawGit(project), commit) : [];
  return new Map(Array.from(entries, ([name, entry]) => [name, rowOf(entry)]));
}

/** The whole index. */
export async function indexOf(project: Project, state: CheckoutState): Promise<Table> {
  const index = await rowsOfCommit(project, headOf(state));
  for (const [name, rows] of state.staged) put(index, name, rows || undefined);
  return index;
}

/** The state with this as its whole index. */
export async function withIndex(project: Project, state: CheckoutState, index: Table): Promise<CheckoutState> {
  const changes = changesIn(await rowsOfCommit(project, headOf(state)), index);
  return { ...state, staged: new Map(changes.map(({ key, after = '' }) => [key, after])) };
}

export function stateFile({ root }: Project, run: string, id: string): string {
  return path.join(runDir(root, run), 'states', `${id}.json`);
}

/** Stores a state with a run, and gives its id. */
export function saveState(project: Project, run: string, state: CheckoutState): string {
  const text = JSON.stringify(Object.fromEntries(PARTS.map((part) => [part, [...state[part]]])));
  const id = createHash('sha256').update(text).digest('hex').slice(0, 16);
  if (!existsSync(stateFile(project, run, id))) writePrivateFile(stateFile(project, run, id), text);
  return id;
}

export function loadState(project: Project, run: string, id: string): CheckoutState {
  const file = stateFile(project, run, id);
  try {
    return stateWith(JSON.parse(readTextIfPresent(file) ?? ''));
  } catch {
    throw new ServiceError(`${file} is missing or damaged, so Belay cannot tell what run ${run} did to git.`);
  }
}
