/** Languages that one test run executes together. `c` is also C++. */
export type Toolchain = 'javascript' | 'python' | 'go' | 'rust' | 'jvm' | 'c' | 'ruby' | 'php' | 'dotnet';

export interface Check {
  command: string;
  /** From the project's root; empty at the root itself. */
  cwd: string;
  /** `other` is a command of the user's or the model's whose nature is unknown. */
  kind: 'test' | 'types' | 'lint' | 'format' | 'other';
  origin: 'detected' | 'configured' | 'flag' | 'acceptance';
  /** The project's file that gives this command. A detected check without one is Belay's guess. */
  source?: string;
  /** Whose code it checks, where that is known. */
  toolchain?: Toolchain;
  /** Other commands for the same tests, the best first. They are tried if this one loads no test. */
  alternatives?: Pick<Check, 'command' | 'cwd' | 'kind' | 'source'>[];
  /** The command that was found first, and loaded no test. */
  insteadOf?: string;
  /** It tests a workspace whose tool can leave members out. These are their folders. */
  members?: string[];
  /** The command for the whole workspace, of which this one tests the members that a change affects. */
  whole?: string;
  /** Its package has dependencies, and the checkout has none installed for it. */
  lacksDependencies?: boolean;
  /** The model named this check of the project's as an acceptance command, too. */
  accepted?: boolean;
  /** Detected on a later tree, and not on the starting one. */
  isNew?: boolean;
  /** The starting tree's check that this new one takes the place of. */
  replaces?: Check;
  timeout?: number;
  /** Seconds, building aside, after which this run counts as hung. It comes from an earlier run. */
  allowance?: number;
  /** Globs, from the project's root, of the files that it bears on. */
  files?: string[];
  /** A command that mends what it finds. `{files}` stands for the changed files. */
  fix?: string;
  junit?: string;
  when?: 'step' | 'gate';
  /** Narrows it, on every tree, to the tests that bear on these files. */
  related?: string[];
}

/** One named result of a check. */
export interface Finding {
  /** Unique in a run, and the same on another tree even if lines have moved. */
  id: string;
  /** As the runner shows it: `suite > title`, `test_adds`, `TS2322 in src/a.ts`. */
  name: string;
  /** `load` is a file or package that did not compile or import, so that its tests were not reached. */
  kind: 'test' | 'diagnostic' | 'load';
  status: 'passed' | 'failed' | 'skipped';
  /** From the project's root. */
  file?: string;
  line?: number;
  message?: string;
}

/**
 * For each watched file, the places that had a probe and those of them that ran, as offsets into its text.
 * Nothing is known of a file or a place that is not here.
 */
export type Executed = Record<string, { probed: number[]; ran: number[] }>;

/** One run of one check on one tree. */
export interface CheckRun {
  /** `missing`: the program is not installed. `empty`: a known runner found no tests. */
  status: 'passed' | 'failed' | 'timeout' | 'missing' | 'empty';
  seconds: number;
  /** The runner whose results were read. Undefined where only the exit code is known. */
  runner?: string;
  findings: Finding[];
  /** The first real error in the output, within about 400 tokens. Empty after a pass. */
  excerpt: string;
  /** Where the sandbox caused the failure: what it withheld, and the setting that lifts it. */
  hint?: string;
  /** It exited with 0, and failed by the count that it printed. */
  byTally?: boolean;
  executed?: Executed;
  /** Of a static check that failed: the changed files that its output names. */
  mentioned?: string[];
  /** Only related tests were meant to run. */
  partial?: boolean;
  /** Another version of the change ran before it, and may have left something in dependencies, builds or caches. */
  tainted?: boolean;
  /** The tree's dependencies could not be installed, so the check itself never ran. */
  uninstalled?: boolean;
}

/** A tree's files, for finding checks without running anything. */
export interface ProjectFiles {
  paths: string[];
  /** The file's text without a byte order mark, or undefined if there is none. */
  read(path: string): Promise<string | undefined>;
}
