// What the user has, and how a task's work stands on it.
import type { Checkpoint } from '../checks/step-checks.ts';
import { listChanges } from '../workspace/git/changes.ts';
import { EffectsTracker, type Position } from '../workspace/state/effects.ts';
import { mergeStates } from '../workspace/state/merge.ts';
import { type CheckoutState, isSameState, loadState } from '../workspace/state/state.ts';
import type { History, Snapshot } from '../workspace/types.ts';
import type { Profile } from './profile.ts';
import type { Run } from './run.ts';

/** Work that stood on an earlier footing, on this one. */
export interface Carried extends Snapshot {
  position?: Position;
  /** The files in which it clashes with the user's edits. */
  conflicts: string[];
  /** Why its commits and other changes to git could not come along, if so. */
  clashes: string[];
}

export class Footing {
  /** Undefined where something else stands in for the user's checkout, as for a worker. Git is then the model's own. */
  readonly tracker?: EffectsTracker;

  constructor(
    private readonly parts: { run: Run; profile: Profile },
    private readonly history: History,
    readonly base: Snapshot,
    readonly state: CheckoutState | undefined,
  ) {
    const { run } = parts;
    const { project } = run.environment;
    const since = new Date(run.recorder.state.startedAt);
    this.tracker = state && new EffectsTracker({ project, run: run.id, history, base, state, since });
  }

  isSame({ base, state }: Footing): boolean {
    return base.tree === this.base.tree && (!state || !this.state || isSameState(state, this.state));
  }

  /** The tree that edits count from. To stash the user's work and go on in the same place is an edit too. */
  originOf(tree: string, position: Position | undefined): Snapshot {
    // `fix` must make the user's checks pass, and not leave for a place where they do.
    const origin = this.parts.profile.policy.isFix ? undefined : position?.origin;
    return !origin || (origin.isOnlyStashed && origin.tree !== tree) ? this.base : origin;
  }

  /** Whether checks have anything to say of a task that has edited no file. */
  needsChecks(position: Position | undefined): boolean {
    return Boolean(this.parts.profile.policy.isFix || position?.origin?.isCombined);
  }

  /** What a checkpoint says of its change. */
  async describe(
    tree: string,
    position: Position | undefined,
  ): Promise<Pick<Checkpoint, 'files' | 'deleted' | 'moved' | 'effects'>> {
    const origin = this.originOf(tree, position);
    const effects = position?.effects && {
      ...position.effects,
      origin: origin === this.base ? undefined : origin.commit,
    };
    return { ...listChanges(await this.history.changes(origin.commit, tree)), effects };
  }

  /** Work that was done on `oldBase`. Without `marksConflicts`, a file that clashes stays as the user has it. */
  async carry(oldBase: string, { commit, effects }: Checkpoint, { marksConflicts = false } = {}): Promise<Carried> {
    const { history, base, tracker } = this;
    const { run } = this.parts;
    const { project } = run.environment;
    const load = (id: string) => loadState(project, run.id, id);
    const git = effects && this.state && (await mergeStates(project, load(effects.from), load(effects.to), this.state));
    const clashes = git?.clashes ?? [];
    const position = git && !clashes.length ? await tracker?.at(git.state) : undefined;
    // Without its switch or merge, only its edits make sense.
    const merged = await history.rebase(position ? oldBase : (effects?.origin ?? oldBase), commit, base.commit, {
      marksConflicts,
    });

    // A file that clashes may be the new form of one that was deleted.
    const { deleted } = listChanges(
      merged.conflicts.length && !marksConflicts ? await history.changes(base.commit, merged.commit) : [],
    );
    if (!deleted) return { ...merged, position, clashes };
    const undeleted = await history.graft(merged.commit, new Map(deleted.map((path) => [path, { from: base.commit }])));
    return { ...undeleted, position, clashes, conflicts: [...merged.conflicts, ...deleted] };
  }
}
