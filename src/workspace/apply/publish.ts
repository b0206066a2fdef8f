import { ConflictError, messageOf, ServiceError, UsageError } from '../../core/errors.ts';
import { listSome, printable } from '../../core/text.ts';
import { asGitWouldAdd } from '../git/convert.ts';
import { type Entry, treeEntries } from '../git/entries.ts';
import { headCommit, launch, line, unlessRefused, userEnvironment, userGit } from '../git/git.ts';
import { editTree, mergeInto } from '../git/history.ts';
import type { Name } from '../git/names.ts';
import { assertComplete, protectFromGc } from '../git/refs.ts';
import { AS_BELAY, rawGit } from '../git/store.ts';
import type { Project, TaskChange } from '../types.ts';
import { differencesOf, stoppedEarly, type WriteOptions } from './apply.ts';

export function assertRepository(project: Project): void {
  if (project.isGit) return;
  throw new UsageError(`${project.root} is no git repository, so it has no commits or branches. Use a plain apply.`);
}

/** The tree of HEAD with the change, and without any other work of the user's. */
export async function onTopOfHead(project: Project, change: TaskChange, head: string | undefined) {
  const raw = await differencesOf(project, change);
  const entries = head ? await treeEntries(rawGit(project), head) : new Map<Name, Entry>();
  const { edits, conflicts } = await mergeInto(project, entries, await asGitWouldAdd(project, raw, entries));
  if (conflicts.length) {
    throw new ConflictError(
      `The change to ${printable(listSome(conflicts))} does not fit HEAD: it builds on uncommitted work, or HEAD has ` +
        `changed the same lines. Nothing was committed. Use a plain \`belay apply ${change.run}\` and commit by hand.`,
    );
  }
  return { isEmpty: edits.size === 0, tree: await editTree(project, head, edits) };
}

export async function assertBranchFree(project: Project, name: string): Promise<void> {
  assertRepository(project);
  const git = userGit(project.root);
  const shown = printable(name);
  if ((await unlessRefused(line(git(['check-ref-format', '--branch', name])))) !== name) {
    throw new UsageError(`Git does not take "${shown}" as a branch name. Pick another.`);
  }
  const branches = (await line(git(['for-each-ref', '--format=%(refname:lstrip=2)', 'refs/heads']))).split('\n');
  const taken = branches.find((other) => `${other}/`.startsWith(`${name}/`) || name.startsWith(`${other}/`));
  if (taken) throw new UsageError(`There is already a branch ${printable(taken)}. Pick another name than "${shown}".`);
}

async function commitForBranch(project: Project, change: TaskChange, name: string, message: string): Promise<string> {
  await assertBranchFree(project, name);
  if (change.effects?.origin) {
    throw new UsageError(
      `Run ${change.run} switches, merges or stashes, so its change does not stand on HEAD. Use a plain \`belay apply ${change.run}\`.`,
    );
  }
  const git = userGit(project.root);
  const head = await headCommit(git);
  const { tree } = await onTopOfHead(project, change, head);
  const args = ['-c', 'user.useConfigOnly=true', 'commit-tree', tree, ...(head ? ['-p', head] : [])];
  const input = Buffer.from(`${message}\n`);
  const asUser = await unlessRefused(line(git(args, { input })));
  const commit = asUser ?? (await line(git(args, { input, env: AS_BELAY })));
  await assertComplete(project, commit);
  return commit;
}

/** Makes a new branch of HEAD and the change, and gives its commit's id. The checkout stays as it is. */
export async function branchChange(
  project: Project,
  change: TaskChange,
  name: string,
  message: string,
  { signal }: WriteOptions = {},
): Promise<string> {
  const commit = await commitForBranch(project, change, name, message).catch(stoppedEarly(signal));
  try {
    // Detached, so that no signal to the process group leaves the ref's lock behind.
    await launch('git', ['branch', name, commit], { cwd: project.root, env: userEnvironment(), detached: true });
  } catch (error) {
    throw new ServiceError(`Git did not make the branch ${printable(name)}.\n${messageOf(error)}`);
  }
  await protectFromGc(project, commit).catch(() => {});
  return commit;
}
