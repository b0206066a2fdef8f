import { cpSync, existsSync } from 'node:fs';
import path from 'node:path';
import { ConflictError, messageOf, ServiceError, UsageError } from '../core/errors.ts';
import { listSome, printable } from '../core/text.ts';
import { applyChange, differencesOf, isApplied } from './apply.ts';
import { asGitWouldAdd } from './convert.ts';
import { differences, type Entry, indexEntries, putEntries, treeEntries } from './entries.ts';
import { headOf, line, unlessRefused, userEnvironment, userGit } from './git.ts';
import { editTree, mergeInto } from './history.ts';
import type { Name } from './names.ts';
import { AS_BELAY, rawGit, withScratch } from './store.ts';
import type { Change, Project } from './types.ts';

/** While one of these exists, the next commit concludes that operation. */
const UNFINISHED = { MERGE_HEAD: 'merge', CHERRY_PICK_HEAD: 'cherry-pick', REVERT_HEAD: 'revert' };

/** Git as the user would run it, hooks and signing included. */
async function porcelain(project: Project, extra: Record<string, string> = {}) {
  const { simpleGit } = await import('simple-git');
  const env = { ...userEnvironment(), ...extra };
  return simpleGit({
    baseDir: project.root,
    // The environment is the user's own, and the arguments are Belay's.
    allowEnvironment: Object.keys(env),
    allowConfig: ['*'],
    unsafe: { allowUnsafeConfigEnvCount: true },
    // By default a hook that fails in silence would count as success.
    errors: (error, { exitCode, stdOut, stdErr }) => (exitCode ? Buffer.concat([...stdOut, ...stdErr]) : error),
  }).env(env);
}

function assertRepository(project: Project): void {
  if (project.isGit) return;
  throw new UsageError(`${project.root} is no git repository, so it has no commits or branches. Use a plain apply.`);
}

/** The tree of HEAD with the change, and without any other work of the user's. */
async function onTopOfHead(project: Project, change: Change) {
  const [head, raw] = await Promise.all([headOf(userGit(project.root)), differencesOf(project, change)]);
  const entries = head ? await treeEntries(rawGit(project), head) : new Map<Name, Entry>();
  const { edits, conflicts } = await mergeInto(project, entries, await asGitWouldAdd(project, raw, entries));
  if (conflicts.length) {
    throw new ConflictError(
      `The change to ${printable(listSome(conflicts))} does not fit HEAD: it builds on uncommitted work, or HEAD has ` +
        `changed the same lines. Nothing was committed. Use a plain \`belay apply ${change.run}\` and commit by hand.`,
    );
  }
  return { head, isEmpty: edits.size === 0, tree: await editTree(project, head, edits) };
}

async function planCommit(project: Project, change: Change) {
  assertRepository(project);
  for (const [marker, operation] of Object.entries(UNFINISHED)) {
    if (!existsSync(path.join(project.gitDir, marker))) continue;
    throw new UsageError(`A ${operation} is in progress. Finish it first, or apply without committing.`);
  }
  const plan = await onTopOfHead(project, change);
  if (plan.isEmpty)
    throw new UsageError(`HEAD already has the change of run ${change.run}. There is nothing to commit.`);
  return plan;
}

/** Fails where `commitChange` could not commit, so that a caller learns it before any file is written. */
export async function assertCommittable(project: Project, change: Change): Promise<void> {
  await planCommit(project, change);
}

/** Brings what was committed into the user's index, merged with what they have staged. */
async function catchUpIndex(project: Project, oldHead: string | undefined, newHead: string): Promise<void> {
  const git = userGit(project.root);
  const from = oldHead ?? (await editTree(project, undefined, new Map()));
  const [staged, committed] = await Promise.all([indexEntries(git), differences(rawGit(project), from, newHead)]);
  const { edits } = await mergeInto(project, staged, committed);
  await putEntries(git, edits, project.objectFormat);
}

/** Commits the change alone, applying it first if need be, and gives the commit's id. */
export async function commitChange(project: Project, change: Change, message: string): Promise<string> {
  const { head, tree } = await planCommit(project, change);
  if (!isApplied(project, change)) await applyChange(project, change);
  const git = userGit(project.root);
  await withScratch(project, async (scratch) => {
    const env = { GIT_INDEX_FILE: path.join(scratch, 'index') };
    // A copy keeps the user's flags, and spares git reading every file.
    const index = path.join(project.gitDir, 'index');
    if (existsSync(index)) cpSync(index, env.GIT_INDEX_FILE, { preserveTimestamps: true });
    await git(['read-tree', '--reset', tree], { env });
    try {
      await (await porcelain(project, env)).commit(message);
    } catch (error) {
      const said = printable(messageOf(error)).trim() || 'A hook refused it.';
      throw new ServiceError(`The change is applied, but git did not commit it.\n${said}`);
    }
  });
  const commit = await line(git(['rev-parse', 'HEAD']));
  await catchUpIndex(project, head, commit);
  return commit;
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

/** Makes a new branch of HEAD and the change, and gives its commit's id. The checkout stays as it is. */
export async function branchChange(project: Project, change: Change, name: string, message: string): Promise<string> {
  await assertBranchFree(project, name);
  const { head, tree } = await onTopOfHead(project, change);
  const git = userGit(project.root);
  const args = ['-c', 'user.useConfigOnly=true', 'commit-tree', tree, ...(head ? ['-p', head] : [])];
  const input = Buffer.from(`${message}\n`);
  const asUser = await unlessRefused(line(git(args, { input })));
  const commit = asUser ?? (await line(git(args, { input, env: AS_BELAY })));
  try {
    await (await porcelain(project)).branch([name, commit]);
  } catch (error) {
    throw new ServiceError(`Git did not make the branch ${printable(name)}.\n${printable(messageOf(error)).trim()}`);
  }
  return commit;
}
