// The revision that `belay verify` judges the working tree against.
import { UsageError } from '../../core/errors.ts';
import { listSome, revealed } from '../../core/text.ts';
import { headCommit, line, unlessRefused, userGit } from '../git/git.ts';
import { gitOnCopy, ownIndex } from '../git/index-file.ts';
import { records, toText } from '../git/names.ts';
import type { Project, Snapshot, Workspace } from '../types.ts';
import { rewrittenFiles, snapshotOfCommit } from './staged.ts';

function ask({ root }: Project, ...args: string[]): Promise<string | undefined> {
  return unlessRefused(line(userGit(root)(args)));
}

export async function findCommit(project: Project, revision: string): Promise<string> {
  const commit =
    !revision.startsWith('-') && (await ask(project, 'rev-parse', '--verify', '--quiet', `${revision}^{commit}`));
  if (commit) return commit;
  const branches = await ask(
    project,
    'for-each-ref',
    '--sort=committerdate',
    '--format=%(refname:short)',
    'refs/heads',
  );
  const known = branches ? ` The branches here: ${listSome(branches.split('\n'))}.` : '';
  throw new UsageError(revealed(`Git knows no revision "${revision}". Check the name, or fetch it first.${known}`));
}

/** The commit that a revision stands for. Undefined for HEAD before the first commit. */
export async function findBase(
  project: Project,
  revision: string | undefined,
  head?: string,
): Promise<string | undefined> {
  if (!project.isGit)
    throw new UsageError(
      `${project.root} is no git repository, so there is no earlier version to compare with. Run \`git init\` and commit first.`,
    );
  if (revision === undefined) return headCommit(userGit(project.root));

  const commit = await findCommit(project, revision);
  const ref = await ask(project, 'rev-parse', '--symbolic-full-name', revision);
  const isBranch = revision !== 'HEAD' && /^refs\/(heads|remotes)\//.test(ref ?? '');
  if (!head && !isBranch) return commit;
  const mergeBase = await ask(project, 'merge-base', commit, head ?? 'HEAD');
  if (mergeBase) return mergeBase;
  throw new UsageError(
    `"${revealed(revision)}" and the change have no commit in common. In a shallow clone, fetch the history first: git fetch --unshallow.`,
  );
}

export async function isAncestor(project: Project, commit: string): Promise<boolean> {
  return (await ask(project, 'merge-base', '--is-ancestor', commit, 'HEAD')) !== undefined;
}

/** What the commits of a change say of it, the oldest first. */
export async function messagesSince(project: Project, base: string | undefined, head = 'HEAD'): Promise<string> {
  const log =
    base &&
    (await ask(project, 'log', '--reverse', '--no-merges', '--max-count=20', '--format=%B', `${base}..${head}`));
  return log?.trim() ?? '';
}

export async function isTracked(project: Project, file: string): Promise<boolean> {
  return (await userGit(project.root)(['ls-files', '--', file])).length > 0;
}

/** The commit as the user would have it on disk. A file that git finds unchanged, whatever its line endings, is theirs. */
export async function snapshotOfBase(
  project: Project,
  workspace: Workspace,
  commit: string | undefined,
  present: Snapshot,
): Promise<Snapshot> {
  const { history } = workspace;
  const base = await snapshotOfCommit(project, commit, rewrittenFiles(project, workspace.secretFiles()));
  const modified = (await history.changes(base.commit, present.commit)).filter(({ status }) => status === 'modified');
  if (!commit || !modified.length) return base;
  const diff = ['diff', '-z', '--numstat', '--no-renames', '--no-ext-diff', '--no-textconv', commit, '--'];
  const differing = await records(gitOnCopy(project, ownIndex(project))(diff));
  const changed = new Set(differing.map((row) => toText(row.replace(/^\S+\t\S+\t/, ''))));
  const same = modified.filter(({ path }) => !changed.has(path));
  return same.length
    ? history.graft(base.commit, new Map(same.map(({ path }) => [path, { from: present.commit }])))
    : base;
}
