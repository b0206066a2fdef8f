// What Belay remembers of another agent's session: the tree that its work is judged against, and what it was told.
import { createHash } from 'node:crypto';
import { rmSync, statSync } from 'node:fs';
import path from 'node:path';
import type { Terms } from '../../app/options.ts';
import { readCache, writeCache } from '../../store/disk-cache.ts';
import { readableEntries } from '../../store/files.ts';
import { projectDir } from '../../store/paths.ts';
import { headCommit, line, unlessRefused, userGit } from '../../workspace/git/git.ts';
import { setRef } from '../../workspace/git/refs.ts';
import { isAncestor, snapshotOfBase } from '../../workspace/snapshot/base.ts';
import type { Project, Snapshot, Workspace } from '../../workspace/types.ts';
import type { Call } from './hosts.ts';
import type { Tally } from './reply.ts';

const KEPT_MS = 30 * 24 * 3600 * 1000;

export interface Watch extends Tally {
  /** The user's files when the session began, or when they were last proved or edited by the user. */
  base: Snapshot;
  /** Their settings then, which git may ignore. */
  terms?: Terms;
  /** The commit that was checked out then, and the time in seconds. */
  head?: string;
  since: number;
  /** The tree on which the agent last stopped. Nothing new can be said of it. */
  seen: string;
  /** A turn has begun and not ended, so what differs from `seen` is the agent's doing. */
  isWorking: boolean;
}

export class Watches {
  private readonly folder: string;
  private readonly id: string;
  readonly terms: Terms;

  constructor(
    private readonly project: Project,
    private readonly workspace: Workspace,
    { host, session }: Call,
    { checks, secrets }: Terms,
  ) {
    this.terms = { checks, secrets };
    this.folder = path.join(projectDir(project.root), 'stop-hook');
    this.id = `${host}-${createHash('sha256').update(session).digest('hex').slice(0, 16)}`;
  }

  read(): Watch | undefined {
    return readCache(path.join(this.folder, this.id));
  }

  save(watch: Watch): void {
    writeCache(path.join(this.folder, this.id), watch);
  }

  /** From here on, the agent's work is what differs from `base`. */
  async startFrom(base: Snapshot): Promise<Watch> {
    const since = Math.floor(Date.now() / 1000);
    const head = await headCommit(this.git);
    await this.keep(base, head);
    return { base, terms: this.terms, head, since, seen: base.tree, isWorking: false, blocks: 0, heard: [] };
  }

  /** For a session whose start Belay did not see. Like `belay verify`, it takes all that is not committed. */
  async startFromHead(present: Snapshot): Promise<Watch> {
    return this.startFrom(await snapshotOfBase(this.project, this.workspace, await headCommit(this.git), present));
  }

  /** Commits that are older than the session and that the agent only pulled or switched to are not its work. */
  async pastOthersCommits(watch: Watch, present: Snapshot): Promise<Watch> {
    const { head, since } = watch;
    if (!head || head === (await headCommit(this.git))) return watch;
    const onDisk = (commit: string) => snapshotOfBase(this.project, this.workspace, commit, present);
    const newestOld = (...range: string[]) =>
      this.ask('rev-list', '-1', `--before=@${since - 1} +0000`, ...range, '--');
    // A commit that the agent amended or reset is on no branch any more.
    const hasSwitched =
      !(await isAncestor(this.project, head)) && (await this.ask('for-each-ref', `--contains=${head}`, 'refs/heads'));
    const onto = await (hasSwitched ? newestOld('HEAD') : newestOld(`${head}..HEAD`));
    const fork = onto && (hasSwitched ? head : await this.ask('merge-base', head, onto));
    if (!onto || !fork) return watch;
    const [from, to] = [await onDisk(fork), await onDisk(onto)];
    const { commit, tree } = await this.workspace.history.rebase(from.commit, watch.base.commit, to.commit);
    await this.keep({ commit, tree }, onto);
    return { ...watch, base: { commit, tree }, head: onto };
  }

  async forgetOldOnes(): Promise<void> {
    for (const { name } of readableEntries(this.folder)) {
      const file = path.join(this.folder, name);
      if (Date.now() - (statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? Date.now()) < KEPT_MS) continue;
      await this.ask('update-ref', '-d', refOf(name));
      rmSync(file, { force: true });
    }
  }

  private get git() {
    return userGit(this.project.root);
  }

  private ask(...args: string[]): Promise<string | undefined> {
    return unlessRefused(line(this.git(args)));
  }

  /** Uncommitted work needs a ref, or the agent's own `git gc` could delete it. */
  private async keep({ commit }: Snapshot, head: string | undefined): Promise<void> {
    if (commit !== head) await setRef(this.project, refOf(this.id), commit);
  }
}

function refOf(id: string): string {
  return `refs/belay/stop-hook/${id}`;
}
