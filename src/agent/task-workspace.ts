import {
  checkDiff,
  checkRecorded,
  type DiffContext,
  discardViolation,
  gitViolation,
  ignoredSourceViolations,
  leftOutViolations,
  type Violation,
  wholeStepViolation,
} from '../checks/diff-rules.ts';
import type { Checkpoint } from '../checks/step-checks.ts';
import type { LeftBehind } from '../core/events.ts';
import type { Secrets } from '../secrets/secrets.ts';
import { toName, toText } from '../workspace/git/names.ts';
import { retryIfPruned } from '../workspace/git/refs.ts';
import { resolvedFiles } from '../workspace/state/conflicts.ts';
import type { Position } from '../workspace/state/effects.ts';
import { headOf, isUnmerged, put } from '../workspace/state/state.ts';
import type { History, LeftOut, ModelTree, Snapshot, Workspace } from '../workspace/types.ts';
import type { Carried, Footing } from './footing.ts';
import { refOf } from './state/state.ts';
import type { Task } from './task.ts';
import type { TaskChecks } from './task-checks.ts';

const MAY_DISCARD = /git\s[^;&|]*\b(checkout|restore|reset|clean|switch|stash)\b/;

export interface TreeRules {
  isReadOnly: boolean;
  secrets: Secrets;
  /** Asked at each step, since the plan may protect more. */
  protection(): (path: string) => boolean;
}

/** The trees that a task's edits are judged against, and the checks that were chosen on them. */
export interface Reference {
  /** What the user has, with whatever the task's switches, merges and stashes have done to it. */
  base: Snapshot;
  /** That, with any earlier task's unapplied work on top. */
  start: Snapshot;
  checks: TaskChecks;
}

export interface TaskSetup {
  footing: Footing;
  reference: Reference;
  rules: TreeRules;
  referenceFor(base: Snapshot, start: Snapshot): Promise<Reference>;
  /** The model's tree with the files of the latest checkpoint. */
  openTree(base: Snapshot): Promise<ModelTree>;
}

/** The model's tree for one task, and the chain of checkpoints that it leaves. */
export class TaskWorkspace {
  readonly history: History;
  readonly rules: TreeRules;
  /** What the diff rules have put back, as the model was told it. */
  readonly reverts = new Set<string>();
  footing: Footing;
  private reference: Reference;
  private opened?: Promise<ModelTree>;

  constructor(
    private readonly task: Task,
    private readonly workspace: Workspace,
    private readonly setup: TaskSetup,
  ) {
    this.history = workspace.history;
    ({ footing: this.footing, reference: this.reference, rules: this.rules } = setup);
  }

  get base(): Snapshot {
    return this.reference.base;
  }

  get checks(): TaskChecks {
    return this.reference.checks;
  }

  /** Made on first use: checks that already pass never need it. */
  tree(): Promise<ModelTree> {
    this.opened ??= this.setup.openTree(this.footing.base).then(async (tree) => {
      const { base } = this.footing;
      const position = await this.position();
      if (position) await tree.showState(position.state, this.task.head.tree === base.tree ? base.commit : undefined);
      return tree;
    });
    return this.opened;
  }

  /**
   * What the gate judges. To resolve a conflict is no edit: neither side's version is the one that tests must keep to.
   * `needsChecks` is false where the files are just what the user has, or has on another branch.
   */
  async candidate() {
    const { history, task } = this;
    const final = task.head;
    const resolved = await resolvedFiles(history, this.base.commit, final.commit);
    const settled = new Map(resolved.map((path) => [path, { from: final.commit }]));
    const withResolved = (tree: Snapshot) => (resolved.length ? history.graft(tree.commit, settled) : tree);
    const [base, start] = await Promise.all([withResolved(this.base), withResolved(this.reference.start)]);
    const needsChecks = !final.effects || final.files.length > 0 || this.footing.needsChecks(await this.position());
    return {
      change: { base, start, final, resolved },
      hasEffects: Boolean(final.effects) || resolved.length > 0,
      needsChecks,
    };
  }

  /** Checks the step since the last checkpoint, reverts what breaks a rule, and checkpoints the rest. Gives the checkpoint if files changed. */
  checkpoint(): Promise<Checkpoint | undefined> {
    return retryIfPruned(
      () => this.checkpointOnce(),
      async () => (await this.tree()).restorePruned(),
    );
  }

  /** Makes the tree another, after checkpointing whatever a background job has written. Gives the files that changed. */
  async moveTo({ commit, tree }: Snapshot, git?: Pick<Checkpoint, 'effects'>): Promise<string[]> {
    await this.checkpoint();
    const { head } = this.task;
    const [last, next] = [await this.position(), await this.position(git ?? head)];
    const touched = await this.pathsBetween(head.commit, commit);
    if (!touched.length && next?.effects?.to === last?.effects?.to) return [];
    await (await this.tree()).restore(commit);
    await this.show(next);
    const checkpoint = await this.addCheckpoint(tree, touched, next);
    this.checks.atSteps?.supersede(checkpoint);
    return touched;
  }

  /** Goes on from what the user has now. The task's `start` event for that footing is already recorded. */
  async restart(footing: Footing, work: Carried): Promise<void> {
    const { task } = this;
    this.footing = footing;
    this.opened = undefined;
    const base = footing.originOf(task.start.tree, await this.position());
    await this.refer(base, task.start);
    if (work.tree !== task.start.tree || work.position?.effects?.to !== task.start.effects?.to)
      await this.addCheckpoint(work.tree, await this.pathsBetween(task.start.commit, work.commit), work.position);
    await this.tree();
  }

  /** Brings the reference up to date with a checkpoint's origin. */
  async followOrigin(): Promise<void> {
    const { task, footing, history } = this;
    const [first, origin] = await Promise.all(
      [task.start, task.head].map(async (checkpoint) =>
        footing.originOf(checkpoint.tree, await this.position(checkpoint)),
      ),
    );
    if (!first || !origin || origin.tree === this.base.tree) return;
    await this.refer(
      origin,
      task.start.files.length ? await history.rebase(first.commit, task.start.commit, origin.commit) : origin,
    );
  }

  async pointOutIgnoredSource(): Promise<void> {
    this.report(ignoredSourceViolations(await (await this.tree()).newIgnored()));
  }

  /** Undefined if the model has had no tree to change. */
  async usedTree(): Promise<ModelTree | undefined> {
    return this.rules.isReadOnly ? undefined : this.opened;
  }

  async leftBehind(): Promise<LeftBehind[]> {
    return (await this.usedTree())?.leftBehind() ?? [];
  }

  private async checkpointOnce(): Promise<Checkpoint | undefined> {
    const { history, footing } = this;
    const tree = await this.tree();
    const { head } = this.task;
    const last = await this.position();
    const git = await this.readGit(tree, last);
    let { position } = git;
    const captured = await tree.capture(
      last && position && position !== last ? await footing.tracker?.newlyTracked(last, position) : [],
    );
    this.report(leftOutViolations(captured.leftOut));
    const putBack = async (paths: string[], violations: Violation[]) => {
      if (paths.length) await tree.restore(head.commit, paths);
      if (position !== last || git.refusals.length) await this.show(last);
      return void this.report(violations);
    };
    // The files may be those of a switch or a commit that is refused.
    if (git.refusals.length) return putBack(await this.pathsBetween(head.commit, captured.tree), git.refusals);
    if (captured.tree === head.tree && position === last) return undefined;

    // What git itself has brought since the last checkpoint is not for the rules to judge.
    const origin = footing.originOf(captured.tree, position);
    const brought = await this.pathsBetween(head.effects?.origin ?? footing.base.commit, origin.commit);
    const from = brought.length
      ? await history.graft(head.commit, new Map(brought.map((path) => [path, { from: origin.commit }])))
      : head;
    const conflicts = [...(position?.state.staged ?? [])].filter(([, rows]) => isUnmerged(rows));
    const context = { ...this.diffContext(), unmerged: new Set(conflicts.map(([name]) => toText(name))) };
    const { touched, violations } = await checkDiff(from.commit, captured.tree, context);
    const reverted = violations.flatMap((violation) => (violation.reverted ? violation.files : []));
    const discarded = await this.discardedByGit(captured.tree, touched);
    if (discarded.length) return putBack([...brought, ...reverted, ...touched], [discardViolation(discarded)]);
    const leftOut = (why: LeftOut['why']) => captured.leftOut.flatMap((each) => (each.why === why ? each.path : []));
    const step = { base: origin.commit, from: from.commit, to: captured.tree };
    const halfMove = leftOut('moved').length
      ? { destinations: leftOut('moved'), made: [] }
      : await tree.findHalfMove({ ...step, reverted: [...reverted, ...leftOut('unappliable')] });
    if (halfMove && touched.length) {
      await putBack(
        [...brought, ...reverted, ...touched],
        [...violations, wholeStepViolation(touched, halfMove.destinations)],
      );
      return void (await tree.removeUnsaved(halfMove.made));
    }
    if (reverted.length) await tree.restore(from.commit, reverted);
    if (reverted.length && last && position) position = await this.unstage(reverted, last, position);
    this.report(violations);

    // Not captured again: a background job may already have rewritten what was reverted.
    const allowed =
      reverted.length &&
      (await history.graft(from.commit, new Map(touched.map((path) => [path, { from: captured.tree }]))));
    const kept = (allowed || captured).tree;
    if (kept === head.tree && position?.effects?.to === last?.effects?.to) return undefined;
    const checkpoint = await this.addCheckpoint(
      kept,
      brought.length ? await this.pathsBetween(head.commit, kept) : touched,
      position,
    );
    return kept === head.tree ? undefined : checkpoint;
  }

  /**
   * A model that takes back its own edits with git forgets that the user's go too. It is stopped once for each file, as
   * the task may ask for just that.
   */
  private async discardedByGit(tree: string, touched: string[]): Promise<string[]> {
    const { task, footing } = this;
    if (!task.rawCalls.some((call) => call.name === 'shell' && MAY_DISCARD.test(call.arguments))) return [];
    const discarded = (await footing.tracker?.discardedIn(tree, touched)) ?? [];
    return discarded.filter((path) => task.isNews(`discards ${path}`));
  }

  /** Where the step has taken git, and what is wrong with that. */
  private async readGit(tree: ModelTree, last: Position | undefined) {
    const { tracker } = this.footing;
    const position = last && (await tracker?.read(tree, last));
    if (position === 'damaged-git') {
      // The files are sound, and are judged as any others.
      await this.show(last);
      this.report([gitViolation(position)]);
      return { position: last, refusals: [] };
    }
    if (position === 'secret') return { position: last, refusals: [gitViolation('recorded-secret')] };
    if (!tracker || !last || !position || position === last) return { position, refusals: [] };
    if (this.rules.isReadOnly) return { position, refusals: [gitViolation('read-only-git')] };
    const context = this.diffContext();
    const isProtected = (path: string) => context.isProtected(path) || tree.whyUnappliable(path) !== undefined;
    return {
      position,
      refusals: await checkRecorded(await tracker.recordedSince(last, position), { ...context, isProtected }),
    };
  }

  /** What is reverted in the files leaves the index too. */
  private async unstage(paths: string[], last: Position, { state }: Position): Promise<Position | undefined> {
    const staged = new Map(state.staged);
    const isSameHead = headOf(state) === headOf(last.state);
    for (const name of paths.map(toName)) put(staged, name, isSameHead ? last.state.staged.get(name) : undefined);
    const position = await this.footing.tracker?.at({ ...state, staged });
    await this.show(position);
    return position;
  }

  private diffContext(): DiffContext {
    const { secrets, isReadOnly: readOnly } = this.rules;
    return { history: this.history, secrets, isProtected: this.rules.protection(), readOnly };
  }

  private async position({ effects }: Pick<Checkpoint, 'effects'> = this.task.head): Promise<Position | undefined> {
    return this.footing.tracker?.positionOf(effects);
  }

  private async show(position: Position | undefined): Promise<void> {
    if (position) await (await this.tree()).showState(position.state);
  }

  private async refer(base: Snapshot, start: Snapshot): Promise<void> {
    this.checks.atSteps?.supersede(this.task.head);
    this.reference = await this.setup.referenceFor(base, start);
  }

  private async pathsBetween(from: string, to: string): Promise<string[]> {
    return (await this.history.changes(from, to)).map(({ path }) => path);
  }

  /** A task's checkpoints form one chain, abandoned ones included, so one ref keeps them all. */
  private async addCheckpoint(tree: string, touched: string[], position: Position | undefined): Promise<Checkpoint> {
    const { task } = this;
    const { number, checkpoints } = task.state;
    const [{ commit }, change] = await Promise.all([
      this.workspace.keep(refOf(task.state), tree, task.head.commit),
      this.footing.describe(tree, position),
    ]);
    task.record({ type: 'checkpoint', task: number, checkpoint: checkpoints.length, commit, tree, touched, ...change });
    await this.followOrigin();
    return task.head;
  }

  /** What was only pointed out is still there at the next step, and is not pointed out again. */
  private report(violations: Violation[]): void {
    const { task } = this;
    for (const violation of violations) {
      if (!violation.reverted && task.told.has(violation.message)) continue;
      (violation.reverted ? this.reverts : task.told).add(violation.message);
      task.record({ type: 'violation', ...violation });
    }
  }
}
