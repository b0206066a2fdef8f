// Where the user's hooks judge a task's commits. A hook expects the branch, the index and the files of the commit that
// is being made, and the user's checkout must not change before every commit has passed. So this is a checkout aside.
import { accessSync, constants, existsSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { look } from '../disk.ts';
import { type Git, line, userGit } from '../git/git.ts';
import { hooksDir } from '../git/hooks-dir.ts';
import { exactPattern, type Name, onDisk, patternFile, records, withoutSlash } from '../git/names.ts';
import { commonDir } from '../project.ts';
import { outerExcludes } from '../snapshot/scan.ts';
import { readSettings, type Settings } from '../state/read.ts';
import { type CheckoutState, stateWith } from '../state/state.ts';
import { writePrivateGit } from '../trees/private-git.ts';
import type { Project } from '../types.ts';
import { hookedMessage, hookRunner, type PorcelainOptions } from './porcelain.ts';

const BEFORE_COMMIT = ['pre-commit', 'prepare-commit-msg', 'commit-msg'];
/** What filters keep in `.git`. */
const SHARED_FOLDERS = ['lfs', 'git-crypt', 'crypt'];
/** These describe the user's own `.git`. What it includes is in the list already. */
const OWN_SETTING =
  /^(core\.(worktree|bare|sparse.*|fsmonitor|splitindex)|index\..*|extensions\..*|include(if\..*)?\.path)$/;

function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** Those of these hooks that the user has. */
export async function usersHooks(project: Project, names = BEFORE_COMMIT): Promise<string[]> {
  const dir = await hooksDir(project);
  return names.filter((name) => isExecutable(path.join(dir, name)));
}

export interface Draft {
  branch?: string;
  parents: string[];
  tree: string;
  message: Buffer;
}

export class HookCheckout {
  readonly git: Git;
  private readonly gitDir: string;

  private constructor(
    private readonly project: Project,
    readonly root: string,
    private readonly ignored: Name[],
  ) {
    this.git = userGit(root);
    this.gitDir = path.join(root, '.git');
  }

  /** It has the user's settings and objects, and refs of its own: a hook's `git stash` does not touch theirs. */
  static async open(project: Project, scratch: string, { refs }: CheckoutState): Promise<HookCheckout> {
    const git = userGit(project.root);
    const [all, hooks, excludes, listed] = await Promise.all([
      readSettings(git),
      hooksDir(project),
      outerExcludes(project),
      records(git(['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory'])),
    ]);
    const ignored = listed.map(withoutSlash);
    const checkout = new HookCheckout(project, path.join(scratch, path.basename(project.root)), ignored);
    const { gitDir } = checkout;
    const settings: Settings = [
      ...all.filter(([key]) => !OWN_SETTING.test(key)),
      ['core.hookspath', hooks],
      ['core.sparsecheckout', 'false'],
      ['extensions.preciousobjects', 'true'],
      ['maintenance.auto', 'false'],
    ];
    const files = { 'info/exclude': patternFile([...excludes, ...ignored.map(exactPattern)]) };
    writePrivateGit(project, gitDir, { state: stateWith({ refs }), objects: project.objects, settings, files });
    rmSync(path.join(gitDir, 'objects'), { recursive: true });
    symlinkSync(project.objects, path.join(gitDir, 'objects'));
    for (const name of [...SHARED_FOLDERS, 'info/attributes']) {
      const shared = path.join(commonDir(project), name);
      if (existsSync(shared)) symlinkSync(shared, path.join(gitDir, name));
    }
    return checkout;
  }

  /** Runs the hooks that come before a commit, and gives the tree and the message as they leave them. */
  async runHooks(
    { branch, parents, tree, message }: Draft,
    options: PorcelainOptions,
  ): Promise<Pick<Draft, 'tree' | 'message'>> {
    const { git, gitDir } = this;
    const [first, ...merged] = parents;
    const ref = branch ?? (first ? undefined : 'refs/heads/belay');
    if (ref) await git(['update-ref', ...(first ? [ref, first] : ['-d', ref])]);
    writeFileSync(path.join(gitDir, 'HEAD'), ref ? `ref: ${ref}\n` : `${first}\n`);
    rmSync(path.join(gitDir, 'MERGE_HEAD'), { force: true });
    if (merged.length) writeFileSync(path.join(gitDir, 'MERGE_HEAD'), `${merged.join('\n')}\n`);
    await git(['read-tree', '--reset', '-u', tree], { env: { GIT_LFS_SKIP_SMUDGE: '1' } });
    this.linkIgnored();

    const runHook = await hookRunner(this.root, options);
    await runHook('pre-commit');
    const hooked = await line(git(['write-tree', '--missing-ok']));
    return { tree: hooked, message: await hookedMessage(git, runHook, path.join(gitDir, 'COMMIT_EDITMSG'), message) };
  }

  /** Hooks need what the user has installed. */
  private linkIgnored(): void {
    for (const name of this.ignored) {
      const hasPlace = !name.includes('/') || look(this.root, path.dirname(name))?.isDirectory();
      if (hasPlace && !look(this.root, name)) symlinkSync(onDisk(this.project.root, name), onDisk(this.root, name));
    }
  }
}
