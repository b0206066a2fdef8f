import type { Baseline } from '../checks/baseline.ts';
import type { Comparison } from '../checks/compare.ts';
import type { Check, Finding } from '../checks/types.ts';
import type { Challenge, Doubt, EventOf, ReceiptFindings } from '../core/events.ts';
import type { FileChange, Snapshot, Workspace } from '../workspace/types.ts';
import type { ChangedFile } from './changed-files.ts';
import type { Substitution } from './tests/substitution.ts';

/** The trees that a verdict is about. */
export interface Change {
  /** What the user has. Breakage is measured against it. */
  base: Snapshot;
  /** `base` with earlier work that is not applied yet. Proof must come from what was done since. */
  start?: Snapshot;
  final: Snapshot;
  /** Files whose conflicts it resolves. `base` has the resolution too, as tests need keep to neither side. */
  resolved?: string[];
}

/** What is asked of a change. It is plain data, and holds every difference between the callers of `verify`. */
export interface ProofPolicy {
  /**
   * `whole`: every check, with reruns, and all the evidence.
   * `part`: the same checks and no further evidence, for a piece of work that is judged again as part of the whole.
   * `commit`: the checks that a commit can wait for, once each, and the base's results only where they matter.
   */
  scope: 'whole' | 'part' | 'commit';
  /** As chosen on the base. */
  checks: Check[];
  /** They were detected, so the final tree's own manifests may name others. */
  areDetected?: boolean;
  /** More commands that must pass. */
  accept?: string[];
  /** The least that earns `verified`. The default is `no-regression`: a test passes, and nothing broke. */
  needs?: 'nothing-broke' | 'no-regression' | 'red-to-green';
  /** Completes "Nothing failed on the old code and passes now, and …". */
  whyRedToGreen?: string;
  /** Failures that the base has too must be fixed. If there are none, no change is needed. */
  isFix?: boolean;
  /** The checks were seen to fail elsewhere, so finding them green here proves nothing. */
  failedElsewhere?: boolean;
  /** A final tree that adds nothing to `start` gets the verdict on the earlier work. */
  judgesEarlierWork?: boolean;
  /** The task did something beside editing files, such as a commit or a merge. With no edit, it needs no test. */
  hasEffects?: boolean;
  /** Grants, such as `test-changes` and `known-failures`. */
  allow?: string[];
  /** Rules that beat those grants. */
  deny?: string[];
  /** Names of tests that may go on failing. */
  knownFailures?: string[];
  /** Secret files whose edits no check sees, and whether the change itself has declared files secret. */
  hidden?: { files: string[]; isByChange: boolean };
  /** Tests that a challenger wrote against the change. */
  challenges?: Challenge[];
  /** Doubts that the user has accepted already. */
  accepted?: Doubt[];
  /** What the change's author saw fail on the way, and may since have dropped. */
  abandoned?: Abandoned;
  /** Failures that one of these trees has too do not count: a commit's parents. */
  waivedOn?: Snapshot[];
  /** The change will be judged again, so it needs no new tree for its checks. */
  isProvisional?: boolean;
}

export interface Abandoned {
  /** Its own tests, each with the commit on which it last failed. */
  tests: { name: string; commit: string }[];
  /** Acceptance commands that it set and then left out. */
  commands: string[];
}

/** What a change did to the tests and their settings. */
export interface TestEdits {
  /** Test files that it added, changed or removed. */
  tests: FileChange[];
  /** For each settings file that it changed, the content with the original settings; undefined removes the file. */
  settings: Map<string, string | undefined>;
  /** Manifests and other files that it changed, and that may say how tests are run. */
  manifests: string[];
  /** What it renamed and moved in the source. */
  substitution: Substitution;
  /** Where the base's file will not do as the original: tests after a rename, and new Rust code with its old tests. */
  originals: Map<string, string | undefined>;
  /** Rust files with their old code and their new tests. */
  withNewTests: Map<string, string>;
  /** Doctests that it changed or removed. They cannot be restored apart from the code. */
  inline: { name: string; file: string }[];
  /** It seems to do more than add tests. This is a cheap first look, for a commit, which cannot always wait for the originals. */
  mayWeaken: boolean;
}

/** A change while it is judged: what each source of evidence is handed. */
export interface Candidate extends Required<Change> {
  policy: ProofPolicy;
  workspace: Workspace;
  /** Runs checks on any tree, and compares the result with the base's. */
  baseline: Baseline;
  /** From `base` to `final`. */
  changes: FileChange[];
  /** The same, with their text, changed lines and syntax trees. */
  files: ChangedFile[];
  edits: TestEdits;
  /** Why a check need not run for this change, if it need not. */
  whySpared(check: Check): 'prose' | 'unaffected' | undefined;
}

/** One check's result on the final tree, compared with the base's. */
export interface CheckResult extends Comparison {
  /** What it fails on the base too does not count. */
  isWaived: boolean;
  /** It is a static check, and what it fails on the base too is in files that the change leaves alone. */
  isElsewhere?: boolean;
  /** It did not run, since its result on this very tree is known. */
  isRemembered?: boolean;
}

export interface SkippedCheck {
  check: Check;
  why: 'slow' | 'missing' | 'prose' | 'unaffected';
}

/** A reason why a change is not `verified`. */
export interface Concern {
  kind: string;
  outcome: 'blocked' | 'failed' | 'unverified';
  /** One or more whole sentences, for the receipt. */
  reason: string;
  /** With this grant it does not count. */
  grant?: string;
  /** The files that a narrowed grant must cover. */
  files?: string[];
  /** What would settle it. Its author hears this once, before it counts. */
  request?: string;
}

/** Something that failed on the old code and passes now. */
export interface Proof {
  /** A test, a diagnostic, or a whole check that names no results. */
  finding: Finding;
  check: Check;
  /** Whose test it is: the project had it before the change, or the change brought it. */
  author: 'project' | 'task';
  /** On the old code it never ran, since it imports or calls what that code lacks. */
  couldNotLoad?: boolean;
  /** How it failed on the old code. Its line is given only where that holds for the final tree too. */
  failure?: Finding;
}

/** What sources of evidence find. A source can supply proof or raise a concern, and cannot take a concern away. */
export interface Findings {
  proofs: Proof[];
  /** Proofs of an earlier source that turned out to show nothing. */
  refuted: Proof[];
  /** The names of a challenger's tests that failed once, and pass now as part of the change. */
  met: string[];
  concerns: Concern[];
  /** Each is a concern too, which the grant `doubt:<kind>` covers. */
  doubts: Doubt[];
  /** Changed source files that no test executed. */
  unreached: string[];
  /** What could not be looked at, in whole sentences for the receipt. */
  gaps: string[];
  /** Tests whose expectations changed, or that no longer run. */
  testChanges: string[];
  /** The files that hold those changes. */
  testFiles: string[];
  /** The first few of those changes, old beside new. */
  expectations: NonNullable<ReceiptFindings['expectations']>;
}

/** All that Belay's own runs show about a change. */
export interface Evidence extends Findings {
  isChanged: boolean;
  /** It only moves source files, if it touches any. */
  editsNoCode?: boolean;
  results: CheckResult[];
  skipped: SkippedCheck[];
}

/** `found` holds the checks' results, and what the sources before this one have found. */
export type EvidenceSource = (candidate: Candidate, found: Evidence) => Promise<Partial<Findings>>;

export interface Verdict extends Pick<EventOf<'end'>, 'reason'> {
  outcome: 'verified' | Concern['outcome'];
  proof: 'red-to-green' | 'no-regression' | null;
  /** Those that stand, the gravest first. The first gives the outcome and the reason. */
  concerns: Concern[];
  /** The doubts among them. */
  doubts: Doubt[];
  evidence: Evidence;
}
