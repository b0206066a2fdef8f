// What a front end or a program tells Belay, and which of it a run keeps.
import type { Stage } from '../checks/checker.ts';
import { UsageError } from '../core/errors.ts';
import type { RunFlags } from '../core/events.ts';
import type { Approver } from '../policy/types.ts';
import type { Verdict } from '../proof/types.ts';
import { hasPlaceholder } from '../secrets/redactor.ts';
import type { Settings, SettingsFile } from '../store/settings/schema.ts';
import type { Snapshot } from '../workspace/types.ts';

/** Each is the flag of the same name. */
export interface ProjectOptions {
  /** A folder of the project. The default is the current one. */
  cwd?: string;
  /** Commands that must pass, in place of the detected checks. */
  check?: string[];
  /** Grants, such as `network` or `test-changes`. */
  allow?: string[];
  requireProof?: boolean;
  /** Trusts the project's `.agentrc` for this once. */
  trust?: boolean;
}

export interface SessionOptions extends ProjectOptions {
  model?: string;
  baseUrl?: string;
  workerModel?: string;
  reviewerModel?: string;
  protect?: string[];
  attempts?: number;
  review?: boolean;
  maxSteps?: number;
  maxTokens?: number;
  maxCost?: number;
  /** For one task, in seconds. */
  timeout?: number;
  /** Files to show the model with the first task. */
  image?: string[];
  /** Applies each task's change, if it is verified. */
  apply?: boolean;
  /** Puts a task's change on a new branch of this name. */
  branch?: string;
  /** The id of a stored run to go on with. It keeps its terms, unless they are given again. */
  resume?: string;
  /** More MCP servers, in the form of the setting. */
  mcpServers?: SettingsFile['mcpServers'];
  /** Is asked about actions that need a grant. Without one they are refused. */
  approver?: Approver;
  /** A person reads each reply, so a reply in prose may be an answer, and ends the task. */
  conversation?: boolean;
  /** The model is opened at the first request, so that a task that needs none works with none configured. */
  lazyModel?: boolean;
}

export interface VerifyOptions
  extends ProjectOptions,
    Pick<SessionOptions, 'model' | 'baseUrl' | 'reviewerModel' | 'maxSteps' | 'maxTokens' | 'maxCost' | 'timeout'> {
  /** The revision to judge the working tree against. The default is `HEAD`. A branch stands for the merge base. */
  base?: string;
  /** A revision to judge in place of the working tree. */
  head?: string;
  /** Runs the checks even if this very change was proved within the hour. */
  rerun?: boolean;
  /** Has a model challenge the change with tests of its own. */
  review?: boolean;
  /** What the change is meant to do, for the challenger. The default is the messages of its commits. */
  task?: string;
  /** Aborting it ends the checks, and gives a receipt whose outcome is `interrupted`. */
  signal?: AbortSignal;
  /** Hears the command of each check as it starts, and `undefined` as it ends. */
  onProgress?(command: string | undefined, stage?: Stage | 'review'): void;
  /** Hears what the user should know, such as settings that were ignored. */
  onNotice?(text: string): void;
}

/** The settings by which a change could pick its checks, or hide a file from them. */
export type Terms = Pick<Settings, 'checks' | 'secrets'>;

/** For another agent's stop hook, which judges what changed since it began, and tells it what would settle each concern. */
export interface JudgeOptions extends VerifyOptions {
  /** The user's files and settings at an earlier time, in place of `base`. */
  since?: { base: Snapshot; terms?: Terms };
  onVerdict?(verdict: Verdict): void;
}

/** The options that set a run's terms, as against how one call shows or delivers its result. */
export function flagsOf(options: SessionOptions, subfolder: string): RunFlags {
  const { model, baseUrl, check, protect, allow, requireProof, maxSteps, maxTokens, maxCost, timeout } = options;
  const { attempts, review, workerModel, reviewerModel } = options;
  const limits = { maxSteps, maxTokens, maxCost, timeout };
  const team = { attempts, review, workerModel, reviewerModel };
  return { model, baseUrl, check, checkIn: check && subfolder, protect, allow, requireProof, ...limits, ...team };
}

/** A resumed run keeps its terms. Protections and grants add up; any other flag that is given again wins. */
export function resumedFlags({ baseUrl, ...kept }: RunFlags, given: RunFlags): RunFlags {
  const both = (key: 'protect' | 'allow') => [...new Set([...(kept[key] ?? []), ...(given[key] ?? [])])];
  const flags: RunFlags = {
    ...kept,
    ...(!given.model && { baseUrl }),
    ...Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined)),
    protect: both('protect'),
    // The user is asked again for a grant that was stored without its secret.
    allow: both('allow').filter((grant) => !hasPlaceholder(grant)),
  };
  for (const [flag, values] of Object.entries({ '--check': flags.check, '--base-url': [flags.baseUrl ?? ''] })) {
    if (values?.some(hasPlaceholder))
      throw new UsageError(`This run's ${flag} held a secret, so Belay did not store it whole. Give ${flag} again.`);
  }
  return flags;
}
