// The difference between two states, in words for the user.
import { listSome, oneLine, plural } from '../../core/text.ts';
import { type Git, line } from '../git/git.ts';
import { operationIn } from '../git/head.ts';
import { type Name, toText } from '../git/names.ts';
import { contains, mergeBase, type NewCommit, reachedFrom } from './commits.ts';
import {
  branchOf,
  type Change,
  type CheckoutState,
  changesIn,
  headOf,
  isRemoteRef,
  isUnmerged,
  movesHead,
  shortName,
} from './state.ts';

const MOST_COMMITS = 20;

const short = (id = '') => id.slice(0, 8);

export function operationOf({ operation }: CheckoutState): string | undefined {
  const names = [...operation.keys()];
  return operationIn((marker) => names.some((name) => name === marker || name.startsWith(`${marker}/`)));
}

function changedRefs(from: CheckoutState, to: CheckoutState, kind: string): Change[] {
  return changesIn(from.refs, to.refs).filter(({ key }) => key.startsWith(`refs/${kind}/`));
}

async function countOf(git: Git, tip: string, without: string[]): Promise<number> {
  const input = Buffer.from([tip, ...without.map((id) => `^${id}`), ''].join('\n'));
  return Number(await line(git(['rev-list', '--count', '--stdin'], { input })));
}

function commitLines(commits: NewCommit[]): string[] {
  const shown = commits.slice(-MOST_COMMITS).map(({ id, subject, author, committer, original }) => {
    const by = author === committer || original ? '' : ` (by ${author})`;
    return `  ${short(id)} ${oneLine(subject, 100)}${by}`;
  });
  return commits.length > shown.length ? [`  and ${commits.length - shown.length} earlier`, ...shown] : shown;
}

async function branchLines(git: Git, { key, before, after }: Change, to: CheckoutState, commits: NewCommit[]) {
  const name = shortName(key);
  if (!after) {
    const kept = [...to.refs.values()].filter((id) => !id.startsWith('ref: '));
    const lost = await countOf(git, before ?? '', kept);
    return [`Deletes the branch ${name}${lost ? `, with ${plural(lost, 'commit')} that no other has` : ''}`];
  }
  const own = reachedFrom(after, commits);
  if (!before)
    return [
      `Makes the branch ${name}${own.length ? `, with ${plural(own.length, 'commit')}` : ` at ${short(after)}`}`,
      ...commitLines(own),
    ];
  const [gained, lost] = await Promise.all([countOf(git, after, [before]), countOf(git, before, [after])]);
  // After a rebase, what is gained includes the commits of the new base.
  const others = own.length && gained > own.length ? `, on top of ${plural(gained - own.length, 'other')}` : '';
  const title = lost
    ? `Rewrites ${name}: drops ${plural(lost, 'commit')}${gained ? ` and adds ${own.length || gained}${others}` : ''}`
    : `Adds ${plural(gained, 'commit')} to ${name}`;
  return [title, ...commitLines(own)];
}

function headLines(from: CheckoutState, to: CheckoutState, commits: NewCommit[]): string[] {
  const [branch, head] = [branchOf(to), headOf(to)];
  if (branch) return branch === branchOf(from) ? [] : [`Switches to ${shortName(branch)}`];
  if (!movesHead(from, to)) return [];
  return [`Detaches HEAD at ${short(head)}`, ...commitLines(reachedFrom(head, commits))];
}

function operationLines(from: CheckoutState, to: CheckoutState, hasCommitted: boolean): string[] {
  if (!changesIn(from.operation, to.operation).length) return [];
  const [before, after] = [operationOf(from), operationOf(to)];
  if (after) return [`Leaves a ${after} in progress`];
  if (before) return [`${hasCommitted ? 'Finishes' : 'Ends'} the ${before}${hasCommitted ? '' : ', with no commit'}`];
  return to.operation.size ? ['Prepares the message of your next commit'] : [];
}

function named(verb: string, names: Name[], ending = ''): string[] {
  return names.length ? [`${verb} ${listSome(names.map(toText))}${ending}`] : [];
}

function indexLines(from: CheckoutState, to: CheckoutState): string[] {
  const changes = changesIn(from.staged, to.staged);
  const having = (fits: (change: Change) => boolean) => changes.filter(fits).map(({ key }) => key);
  return [
    ...named(
      'Stages',
      having(({ after }) => after !== undefined && !isUnmerged(after)),
    ),
    ...named(
      'Leaves conflicts in',
      having(({ after }) => isUnmerged(after)),
    ),
    // What a commit takes out of the index needs no word.
    ...named('Unstages', movesHead(from, to) ? [] : having(({ after }) => after === undefined)),
  ];
}

/** Empty if nothing differs that the user would notice. */
export async function describeChange(git: Git, from: CheckoutState, to: CheckoutState, commits: NewCommit[]) {
  const branches = changedRefs(from, to, 'heads');
  const lines = operationLines(from, to, reachedFrom(headOf(to), commits).length > 0);
  for (const change of branches) lines.push(...(await branchLines(git, change, to, commits)));
  const verbFor = ({ before, after }: Change) => (before ? (after ? 'Moves' : 'Deletes') : 'Makes');
  const tracking = changesIn(from.upstreams, to.upstreams).flatMap(
    ({ key }) => /^branch\.(.*)\.merge$/.exec(key)?.[1] ?? [],
  );
  return [
    ...lines,
    ...headLines(from, to, commits),
    ...changedRefs(from, to, 'tags').map((change) => `${verbFor(change)} the tag ${shortName(change.key)}`),
    ...indexLines(from, to),
    ...changesIn(from.stashes, to.stashes).map(({ before, after }) =>
      after === undefined ? `Drops the stash "${oneLine(before ?? '', 80)}"` : `Stashes "${oneLine(after, 80)}"`,
    ),
    ...(tracking.some((name) => to.refs.has(`refs/heads/${name}`))
      ? [`Sets the upstream of ${listSome(tracking)}`]
      : []),
    ...[changedRefs(from, to, 'remotes').map(({ key }) => shortName(key))].flatMap((refs) =>
      refs.length ? `Fetches ${listSome(refs)}` : [],
    ),
  ];
}

/** A folder that stops being empty because files go into it needs no word. */
export function describeFolders(from: CheckoutState, to: CheckoutState, exists: (name: Name) => boolean): string[] {
  const changes = changesIn(from.folders, to.folders);
  const made = changes.flatMap(({ key, before }) => (before === undefined ? `${key}/` : []));
  const removed = changes.flatMap(({ key, after }) => (after === undefined && !exists(key) ? `${key}/` : []));
  return [...named('Leaves empty:', made), ...named('Removes the empty', removed)];
}

/** The branches that lose commits which their remote has. A rebase that the user began is their own decision. */
export async function rewrittenPushed(git: Git, from: CheckoutState, to: CheckoutState): Promise<string[]> {
  const begun = [...from.operation].flatMap(([name, text]) => (name.endsWith('/head-name') ? text.trim() : []));
  const found: string[] = [];
  for (const { key, before, after } of changedRefs(from, to, 'heads')) {
    if (!before || !after || begun.includes(key)) continue;
    const name = shortName(key);
    const [remote, merge = ''] = ['remote', 'merge'].map((part) => from.upstreams.get(`branch.${name}.${part}`));
    const upstream = `refs/remotes/${remote}/${shortName(merge)}`;
    const copies = [...from.refs].filter(
      ([ref]) => ref === upstream || (isRemoteRef(ref) && ref.split('/').slice(3).join('/') === name),
    );
    for (const [, pushed] of copies) {
      const shared = await mergeBase(git, before, pushed);
      if (shared && !found.includes(name) && !(await contains(git, after, shared))) found.push(name);
    }
  }
  return found;
}
