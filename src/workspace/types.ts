import type { Effects } from '../core/delivery.ts';
import type { LeftBehind } from '../core/events.ts';
import type { Sandbox } from '../sandbox/types.ts';

/** The user's checkout, or a plain folder. */
export interface Project {
  /** Absolute and real. */
  root: string;
  /** Where the user started Belay, from `root`; empty at the root itself. */
  subfolder: string;
  isGit: boolean;
  /** The repository that keeps Belay's refs: the user's, or for a plain folder Belay's own. */
  gitDir: string;
  /** The folder of that repository's objects. */
  objects: string;
  objectFormat: string;
  /** The repository's `core.sharedRepository`, which says who else may use the objects that Belay adds. */
  sharedRepository?: string;
}

export interface Snapshot {
  commit: string;
  tree: string;
}

export interface FileChange {
  path: string;
  status: 'added' | 'modified' | 'deleted';
  /** The added file that has just what this deleted one had. */
  movedTo?: string;
}

/** Reads and makes Belay's own commits. They hold files byte for byte, with no filter or line-ending conversion. */
export interface History {
  /** Lets what is known of a tree answer for a commit of it. */
  note(snapshot: Snapshot): void;
  /** Takes the ids of commits or trees, as do the others. A rename is a deletion and an addition. */
  changes(from: string, to: string): Promise<FileChange[]>;
  /** A unified diff that `git apply` takes. */
  patch(
    from: string,
    to: string,
    options?: { paths?: string[]; context?: number; binary?: boolean; asText?: boolean; renames?: boolean },
  ): Promise<Buffer>;
  listFiles(commit: string): Promise<string[]>;
  /** For each of these plain strings, the text files of the commit that hold it. `paths` may spare it some. */
  search(commit: string, strings: string[], paths?: string[]): Promise<Map<string, Set<string>>>;
  /** Undefined if the commit has no such file. */
  readFile(commit: string, path: string): Promise<Buffer | undefined>;
  /** `commit` with some paths replaced: by new content, or by what another commit has (or lacks) there. */
  graft(commit: string, paths: Map<string, Uint8Array | { from: string }>): Promise<Snapshot>;
  /** `onto` with the change from `base` to `commit`. A file that does not merge stays as `onto` has it, or gets markers. */
  rebase(
    base: string,
    commit: string,
    onto: string,
    options?: { marksConflicts?: boolean },
  ): Promise<Snapshot & { conflicts: string[] }>;
}

/** Something in the model's tree that no checkpoint holds. */
export interface LeftOut {
  path: string;
  /** These two were put back. `unappliable`: a submodule, LFS or sparse path. `moved`: any unmanaged path. */
  why: 'huge' | 'nested-repository' | 'unappliable' | 'moved';
}

/** One step's change, as trees or commits. */
export interface StepChange {
  /** What the user has. */
  base: string;
  from: string;
  to: string;
  /** The paths that a rule takes back. */
  reverted: string[];
}

/** A step would remove content whose new form `apply` cannot deliver. */
export interface HalfMove {
  /** What will not be delivered, and may hold the content. */
  destinations: string[];
  /** Those of them that the step itself made. */
  made: string[];
}

export type Table = Map<string, string>;

/** A checkout, beside its files, as a value. See `state/`. */
export interface CheckoutState {
  /** `HEAD`, branches, tags and remote-tracking refs. Each holds an id, or `ref: ` and another's name. */
  refs: Table;
  /** The index, where it differs from HEAD: a path's `mode id stage` rows. A staged deletion has none. */
  staged: Table;
  /** The files in `.git` that say which merge, rebase, cherry-pick or revert is in progress. */
  operation: Table;
  /** Each stash's id with its message, the oldest first. */
  stashes: Table;
  /** The settings that tie a branch to its upstream, such as `branch.main.remote`. */
  upstreams: Table;
  /** The empty folders of a plain folder. It has nothing else of all this. */
  folders: Table;
}

export interface FetchRequest {
  /** The words of a command that fetches. */
  words: string[];
  mayReach(url: string): boolean;
  signal: AbortSignal;
}

export interface Fetched {
  /** With these, the command's git finds what was fetched. */
  env: Record<string, string>;
  failures: string[];
}

export interface IgnoredFile {
  path: string;
  size: number;
  mode: number;
  read(): Buffer;
}

/** The tree that the model works in. */
export interface ModelTree {
  readonly sandbox: Sandbox;
  /** Makes the files, and the HEAD that the model's git sees, those of `commit`. */
  start(commit: string): Promise<void>;
  /** The tree's id as its files are now. The model's HEAD and index do not move. `tracked` count even if ignored. */
  capture(tracked?: string[]): Promise<{ tree: string; leftOut: LeftOut[] }>;
  /** Whether its git is the user's, so that commits and branches reach them. */
  sharesGit(): boolean;
  /** Gives commands this state, and leaves the files alone. `indexed` is the commit of those, if that is known. */
  showState(state: CheckoutState, indexed?: string): Promise<void>;
  /** The state as commands have left it. It may be undefined if they have not touched it since `last`. */
  readState(last: CheckoutState): Promise<CheckoutState | undefined>;
  /** Copies what `wanted` reach and `known` do not into the user's objects. False if that holds a secret. */
  deliverObjects(wanted: string[], known: string[]): Promise<boolean>;
  /** Gets ready for a command that fetches from the user's remotes. */
  mirrorRemotes(request: FetchRequest): Promise<Fetched>;
  /** The ids that those remotes were seen to have. */
  readonly fetched: ReadonlySet<string>;
  has(name: string): boolean;
  /** Stores anew what `git gc` has deleted since the last `capture`. */
  restorePruned(): Promise<void>;
  /** Puts files back as `commit` has them: all of them, or just `paths`. */
  restore(commit: string, paths?: string[]): Promise<void>;
  /** Keeps the work of `setup` out of every change: its new files count as provided, and its edits are taken back. */
  keepExtras(): Promise<void>;
  /** For the step that the latest capture ended. */
  findHalfMove(step: StepChange): Promise<HalfMove | undefined>;
  removeUnsaved(paths: string[]): Promise<void>;
  /** What this task has done in the tree, as of the latest capture, that no checkpoint holds. */
  leftBehind(): Promise<LeftBehind[]>;
  /** Files and folders (with a final slash) that git ignores and that did not come from the checkout. */
  newIgnored(): Promise<string[]>;
  /** The ignored files that this task has made where the user has none, caches and dependencies aside. */
  newIgnoredFiles(): Promise<IgnoredFile[]>;
  /** Why a change to this path could never be applied, if so. */
  whyUnappliable(path: string): string | undefined;
  /** Whether the path is in an ignored file or folder that came from the checkout, such as `node_modules`. */
  isProvided(path: string): boolean;
}

/** The tree that checks run in. It holds only a commit's files and the user's own ignored ones. */
export interface CheckerTree {
  readonly sandbox: Sandbox;
  /** Makes the files those of `commit`, and removes what earlier checks left, dependency and build caches aside. */
  checkout(commit: string): Promise<void>;
  /** The commit's files that commands have changed since the checkout, and the files that they have added. */
  written(): Promise<string[]>;
  /** Lets what is in the tree now, beside the commit's files, outlast every later checkout: the work of `setup`. */
  keepExtras(): Promise<void>;
}

export interface Workspace {
  readonly history: History;
  /** What the user has now: HEAD with staged, unstaged and untracked work, less untracked secret files. */
  snapshot(): Promise<Snapshot>;
  /** The rest of what they had at that snapshot, less its secrets. Undefined where `base` stands in for their files. */
  state(): Promise<CheckoutState | undefined>;
  /** Commits a tree and keeps it as `refs/belay/<run>/<name>`. */
  keep(name: string, tree: string, parent?: string): Promise<Snapshot>;
  /** The files that no snapshot holds as the user has them, because of their secrets. From the checkout's root. */
  secretFiles(): Promise<string[]>;
  /** Those of them whose edits no check sees, since the snapshot has git's version. */
  hiddenEdits(): Promise<string[]>;
  /** The checkout's ignored files, and folders with a final slash, that each tree is given. */
  provided(): Promise<string[]>;
  /** Each tree is made on first use, after a `snapshot`. The model's is made anew once the user's ignored files differ. */
  modelTree(): Promise<ModelTree>;
  checkerTree(): Promise<CheckerTree>;
  /** Ends the checker's sandbox, and forgets all that checks wrote. The next `checkerTree` is as new. */
  dropCheckerTree(): Promise<void>;
  /** Ends both sandboxes and hands the trees back to the pool. */
  close(): Promise<void>;
}

/** One task's change, as `apply` and `undo` take it. */
export interface TaskChange {
  run: string;
  task: number;
  base: string;
  commit: string;
  /** It mends what was staged, so it goes into the index too. */
  staged?: boolean;
  effects?: Effects;
}

export interface Applied {
  files: string[];
  /** Files merged with edits that the user made meanwhile. */
  merged: string[];
  /** Whether the checkout differs in any way from the tree that was checked. */
  diverged: boolean;
  /** Changed lock files and manifests: the user should reinstall. */
  manifests: string[];
  /** Of a staged change: where it went into the index alone, and where into the file alone. */
  onlyStaged?: string[];
  notStaged?: string[];
}
