import { existsSync } from 'node:fs';
import path from 'node:path';
import { type CommitCheck, termsOfFix, textOfFix } from '../../app/commit-check.ts';
import type { SessionEnvironment } from '../../app/environment.ts';
import { createSession, type Session } from '../../app/session.ts';
import { receiptOfVerdict } from '../../app/verdict-receipt.ts';
import { causedIn } from '../../checks/compare.ts';
import { ServiceError } from '../../core/errors.ts';
import type { Receipt, RunEvent } from '../../core/events.ts';
import { letsCommitThrough } from '../../core/outcome.ts';
import { listSome, shellQuote } from '../../core/text.ts';
import { isModelConfigured } from '../../model/open.ts';
import { isPublished, type Line, lines, linesOf } from '../../report/lines.ts';
import { linesOfPatch } from '../../report/patch-text.ts';
import { print, printJson } from '../../report/print.ts';
import { describeEffort, nextLines, nextSteps } from '../../report/receipt.ts';
import { searchPath } from '../../sandbox/paths.ts';
import { findInterrupted } from '../../workspace/apply/recovery.ts';
import { isThisProcessWriting } from '../../workspace/apply/write-lock.ts';
import { isPartialCommit, isWorkSetAside } from '../../workspace/snapshot/staged.ts';
import type { FileChange, Project } from '../../workspace/types.ts';
import type { Flags } from '../cli/flags.ts';
import { stoppable } from '../cli/signals.ts';
import { confirm, hasTerminal, hookApprover } from './approver.ts';

// What a stopped commit tells the user to type. It must work in their shell, whose PATH and folder are not the hook's.
function belayCommand({ C }: Flags): string {
  // Only npm's scripts and husky's hooks have a project's own programs on the PATH.
  const folders = searchPath().filter((folder) => !folder.endsWith('node_modules/.bin'));
  const isOnPath = folders.some((folder) => existsSync(path.join(folder, 'belay')));
  const command = isOnPath ? 'belay' : shellQuote(process.env.BELAY_LAUNCHER ?? process.argv[1] ?? 'belay');
  return C ? `${command} -C ${shellQuote(C)}` : command;
}

/** A commit of named files has to name the fix's files too. */
function commitAgain(project: Project, changes: FileChange[], fixed: string[]): [string, string] {
  if (!isPartialCommit(project)) return ['git commit', 'again, with the same options'];
  // Git tells its hooks from which subfolder it was called.
  const isPlain = (file: string) => !process.env.GIT_PREFIX && !/^:|[*?[\\]/.test(file);
  const files = [...new Set([...changes.map((change) => change.path), ...fixed])];
  const words = files.map((file) => shellQuote(isPlain(file) ? file : `:(top,literal)${file}`));
  return [`git commit ${words.map((word) => word.replace(/^-/, './-')).join(' ')}`, 'with your message and options'];
}

const NO_MODEL = 'No model is configured, so none was asked for a fix.';
const WAY_OUT = 'Mend that and commit again, or skip the checks once with `git commit --no-verify`.';
const UNDOES_ALL = 'It undoes all that you staged, which leaves nothing to commit.';
const MOST_DIFF_LINES = 200;

/** Somebody is waiting for the commit. Only a flag raises these. */
const BUDGET = { maxSteps: 12, timeout: 300 };

interface RedCommit {
  check: CommitCheck;
  environment: SessionEnvironment;
  flags: Flags;
  judgeAgain(): Promise<Receipt>;
}

interface Fixing extends RedCommit {
  session: Session;
  signal: AbortSignal;
}

function say({ json }: Flags, text: Line[]): void {
  print(text, json ? process.stderr : process.stdout);
}

function stopLines(reasons: string[]): Line[] {
  const why = reasons.flatMap((reason) => lines('plain', reason, '  '));
  return [...lines('bad', '✗ Belay stopped the commit.'), ...why, ...lines('dim', WAY_OUT, '  ')];
}

function fixLines(receipt: Receipt, patch: string, belay: string): Line[] {
  const diff = linesOfPatch(patch);
  const rest = diff.length > MOST_DIFF_LINES ? lines('dim', `… \`${belay} diff ${receipt.run}\` shows the rest.`) : [];
  const shown = [...diff.slice(0, MOST_DIFF_LINES), ...rest];
  if (!receipt.steps) return [...shown, ...lines('good', '✓ The checks’ own fix passes them. No model was asked.')];
  const headline = lines('good', `✓ A fix passes the checks (${describeEffort(receipt)}).`);
  return [...shown, ...headline, ...lines('plain', receipt.summary.trim(), '  ')];
}

/** The failures have been shown, and a fix is shown as a diff, so only the model's steps are news. */
function progressOf(event: RunEvent): Line[] {
  if (event.type === 'start' || (event.type === 'checks' && event.stage !== 'step')) return [];
  return linesOf(event);
}

function forFix({ environment, flags }: RedCommit, hasModel: boolean): SessionEnvironment {
  const { settings, openModel } = environment;
  const limits = {
    ...settings.limits,
    maxSteps: flags.maxSteps ?? Math.min(settings.limits.maxSteps, BUDGET.maxSteps),
    timeout: flags.timeout ?? Math.min(settings.limits.timeout ?? Infinity, BUDGET.timeout),
  };
  const refuse = () => Promise.reject(new ServiceError(NO_MODEL));
  return { ...environment, settings: { ...settings, limits }, openModel: hasModel ? openModel : refuse };
}

/** Tries for a fix to a red commit, and settles what becomes of it. `verified` means that git may go on. */
export async function fixCommit(red: RedCommit): Promise<Receipt> {
  const { check, environment, flags } = red;
  const hasModel = isModelConfigured(environment.settings);
  if (!check.blocking.some((result) => causedIn(result).length && (hasModel || result.check.fix))) {
    say(flags, stopLines(hasModel ? [] : [NO_MODEL]));
    return receiptOfVerdict(check.verdict, environment);
  }

  const task = await textOfFix(check, environment);
  const approver = hasTerminal() ? hookApprover : undefined;
  const session = await createSession({ approver }, forFix(red, hasModel), { base: check.staged, known: check.known });
  const [header] = session.events;
  if (flags.json) printJson(header);
  else print(lines('dim', 'Belay is looking for a fix. Ctrl-C stops it, and changes nothing.'));
  session.subscribe((event) => {
    if (!isPublished(event) || event.type === 'result') return;
    if (flags.json) printJson(event);
    else print(progressOf(event));
  });

  const stopper = new AbortController();
  const stop = () => {
    stopper.abort();
    session.interrupt();
  };
  const fix = async () => {
    try {
      return await settle(await session.fix(task, termsOfFix(check)), { ...red, session, signal: stopper.signal });
    } finally {
      await session.close();
    }
  };
  const receipt = await stoppable(stop, fix, () => isThisProcessWriting(environment.project));
  if (receipt.outcome !== 'verified') return receipt;
  if (stopper.signal.aborted) return { ...receipt, outcome: 'interrupted', reason: 'Interrupted.' };

  // The fix's own files may bear on other checks. What the gate has just run is remembered.
  const { outcome, reason } = await red.judgeAgain();
  if (letsCommitThrough({ outcome })) return receipt;
  say(flags, stopLines([]));
  return { ...receipt, outcome, reason, proof: null };
}

async function settle(receipt: Receipt, fixing: Fixing): Promise<Receipt> {
  const { session, flags, signal } = fixing;
  if (receipt.outcome !== 'verified') return withoutFix(receipt, fixing);
  if (!receipt.files.length) {
    say(flags, lines('warn', '! It passed on a second run of the same tree, so it is flaky.'));
    return receipt;
  }

  const belay = belayCommand(flags);
  say(flags, fixLines(receipt, await session.patch(), belay));
  const obstacle = obstacleTo(fixing);
  const isWanted = !obstacle && (flags.apply || (hasTerminal() && (await confirm('Add it to the commit?', signal))));
  if (isWanted && !signal.aborted) {
    await session.apply();
    say(
      flags,
      lines('plain', `Staged the fix to ${listSome(receipt.files)}. \`${belay} undo ${receipt.run}\` takes it out.`),
    );
    return { ...receipt, applied: true };
  }

  const reason = `The fix is not applied. ${obstacle ?? ''}`.trim();
  const next = nextLines([
    [`${belay} apply ${receipt.run}`, 'put it in your files and stage it'],
    ...(obstacle === UNDOES_ALL ? [] : [commitAgain(session.environment.project, fixing.check.changes, receipt.files)]),
  ]);
  say(flags, [...lines('warn', '■ Belay stopped the commit.'), ...lines('plain', reason, '  '), ...next]);
  return { ...receipt, outcome: signal.aborted ? 'interrupted' : 'blocked', reason };
}

/** Why the fix must not join the commit that is under way, if so. */
function obstacleTo({ check, session }: Fixing): string | undefined {
  const { project } = session.environment;
  const fixed = session.state.tasks.at(-1)?.checkpoints.at(-1)?.tree;
  if (fixed === check.head.tree) return UNDOES_ALL;
  if (isPartialCommit(project)) return 'Git cannot add to a commit of named files.';
  if (findInterrupted(project)) return 'An earlier apply or undo is half done, and has to be settled first.';
  if (isWorkSetAside(project)) return 'Your hook manager may have set unstaged work aside.';
  return undefined;
}

function withoutFix(receipt: Receipt, { check, session, flags }: Fixing): Receipt {
  const { outcome, reason, files } = receipt;
  const refused = session.state.tasks.at(-1)?.refused ?? [];
  const isWorthGoingOn = receipt.steps > 0 && (files.length > 0 || refused.length > 0);
  say(flags, [
    ...stopLines([`There is no verified fix. ${reason}`]),
    ...(isWorthGoingOn ? nextLines(nextSteps(receipt, { belay: belayCommand(flags), refused })) : []),
  ]);
  // Out of a model's reach it is a hook like any other: the checks failed.
  if (outcome !== 'error') return receipt;
  const judged = receiptOfVerdict(check.verdict, session.environment);
  return { ...receipt, outcome: 'failed', reason: `${judged.reason} ${reason}`, checks: judged.checks };
}
