// All that differs between a change, a fix, a question and the members of a team. It is chosen once, as a task starts.
import type { Check } from '../checks/types.ts';
import type { ProofPolicy } from '../proof/types.ts';
import type { Settings } from '../store/settings/schema.ts';
import type { TaskState } from './state/state.ts';

export interface Profile {
  /** The prompts that open the system message. */
  system: 'system' | 'team/system-reader' | 'team/system-challenger';
  /** Who reads its replies. A member of a team has only its lead. */
  audience?: 'attended' | 'unattended';
  /** The names of the tools that it may be offered. `mcp` stands for those of all servers. */
  tools: string[];
  /** Where it may call only some of those. The rest stay listed, since another list would void the provider's cache. */
  callable?: string[];
  /** Nothing may change, so commands get no grant. */
  isReadOnly?: boolean;
  /** No check runs on its work, and it hears of none. */
  isUnjudged?: boolean;
  /** The checks run first, and the model is asked only if they are red. */
  startsWithChecks?: boolean;
  /** Before that, the checks' own fixes are tried on the files changed since this commit. */
  formatsSince?: string;
  /** A reply with no tool call ends the task at once. Otherwise the first one gets `reminder`. */
  endsInProse?: boolean;
  reminder: 'reminder' | 'empty-answer' | 'team/reviewer-silent';
  /** If it has changed nothing, its words are an answer, which needs no proof. */
  mayAnswer?: boolean;
  /** What the gate asks of it. */
  policy: Omit<ProofPolicy, 'checks'>;
  /** In place of the checks in the settings. */
  checks?: Settings['checks'];
  /** In place of any checks of its own. They are asked for each time, as they may change. */
  inheritedChecks?(): Promise<Check[]>;
  /** Beside the globs that the user and the plan protect. */
  protection?(): (path: string) => boolean;
  /** Grants that it does not get, whoever gives them. */
  withheld?: string[];
}

export interface ProfileOptions {
  /** A person reads each reply. */
  isConversation?: boolean;
  requireProof?: boolean;
}

const READING_TOOLS = ['read', 'search', 'shell', 'finish', 'fetch', 'skill', 'recall'];
const WORKING_TOOLS = ['edit', 'write', 'job', 'plan', 'rollback', 'ask', 'remember', 'delegate', 'commit', 'mcp'];

function changeProfile({ terms }: TaskState, { isConversation, requireProof }: ProfileOptions): Profile {
  const needsProof = terms.requireProof || requireProof;
  return {
    system: 'system',
    audience: isConversation ? 'attended' : 'unattended',
    tools: [...READING_TOOLS, ...WORKING_TOOLS],
    endsInProse: isConversation,
    reminder: 'reminder',
    mayAnswer: isConversation,
    policy: {
      scope: 'whole',
      // The user may want no more than a verdict on the work so far.
      judgesEarlierWork: isConversation,
      ...(needsProof && { needs: 'red-to-green', whyRedToGreen: '--require-proof asks for that' }),
    },
  };
}

function fixProfile(task: TaskState, options: ProfileOptions): Profile {
  const { failedElsewhere, commit } = task.terms;
  const change = changeProfile(task, options);
  // A commit needs only to pass its own quick checks, as far as HEAD did.
  const forCommit = commit && {
    needs: 'nothing-broke' as const,
    waivedOn: commit.isFirst ? undefined : [commit.head, ...(commit.merged ?? [])],
  };
  return {
    ...change,
    startsWithChecks: true,
    formatsSince: commit?.head.commit,
    mayAnswer: false,
    checks: commit && { origin: 'configured', list: commit.checks },
    policy: { ...forCommit, ...change.policy, isFix: true, failedElsewhere },
  };
}

function questionProfile(task: TaskState, options: ProfileOptions): Profile {
  return {
    ...changeProfile(task, options),
    ...(options.isConversation || task.number > 1 ? { callable: READING_TOOLS } : { tools: READING_TOOLS }),
    isReadOnly: true,
    isUnjudged: true,
    endsInProse: true,
    reminder: 'empty-answer',
    mayAnswer: true,
    checks: { origin: 'configured', list: [] },
  };
}

const PROFILES = { change: changeProfile, fix: fixProfile, ask: questionProfile };

/** It follows from what the journal holds of the task, so a resumed task has the terms that it began with. */
export function profileOf(task: TaskState, options: ProfileOptions = {}): Profile {
  return PROFILES[task.kind](task, options);
}
