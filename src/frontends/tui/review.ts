import path from 'node:path';
import { receiptOf } from '../../agent/state/receipt.ts';
import { committableTask, pendingTask, refOf, type TaskState } from '../../agent/state/state.ts';
import { applyOptionsFor, commitMessageOf, whyNotAtOnce } from '../../app/deliver.ts';
import { install } from '../../app/install.ts';
import { installCommand, undoWarnings } from '../../core/delivery.ts';
import { ConflictError, UsageError } from '../../core/errors.ts';
import type { Receipt } from '../../core/events.ts';
import { prompt } from '../../core/prompts.ts';
import { listSome, plural } from '../../core/text.ts';
import { type FileDiff, parseDiff } from '../../report/diff.ts';
import { describeDelivered, describeUndone, isUnproved, markedFiles, oldFailuresIn } from '../../report/receipt.ts';
import type { CommandResult } from '../../sandbox/types.ts';
import { hasPlaceholder } from '../../secrets/redactor.ts';
import { saveSetting } from '../../store/settings/load.ts';
import type { ApplyOptions } from '../../workspace/apply/apply.ts';
import { HookRefusal } from '../../workspace/apply/remake.ts';
import type { Conversation } from './conversation.ts';
import { type Option, yesOrNo } from './dialog.ts';
import { message } from './editor/line.ts';
import { diffLines, diffTitle } from './text/diff.ts';
import { hang, style } from './text/style.ts';
import { shortDiff } from './transcript.ts';

const DIFF_LINES = 60;
const FEWEST_LINES_A_FILE = 6;
const MOST_FILES = 20;
const LAST_LINES = 10;
const DONE = style.green('✓');

function unapplied(chat: Conversation): TaskState {
  const task = pendingTask(chat.state);
  if (!task) throw new UsageError('There is no unapplied change.');
  return task;
}

async function changedFiles(chat: Conversation): Promise<FileDiff[]> {
  unapplied(chat);
  return parseDiff(await (await chat.session()).patch());
}

/** The task's whole change, file by file, cut to what can be read at a glance. */
export async function printChange(chat: Conversation): Promise<void> {
  const files = await changedFiles(chat);
  const most = Math.max(Math.floor(DIFF_LINES / files.length), FEWEST_LINES_A_FILE);
  for (const file of files.slice(0, MOST_FILES)) {
    chat.transcript.printApart(
      hang('  ', ['', diffTitle(file), ...shortDiff(file, chat.app.size.columns - 2, most, '/diff')]).map((line) =>
        line.trimEnd(),
      ),
    );
  }
  if (files.length > MOST_FILES) chat.app.say(`${plural(files.length - MOST_FILES, 'more file')}: /diff shows all.`);
}

export async function showDiff(chat: Conversation): Promise<void> {
  const files = await changedFiles(chat);

  await chat.app.page({
    noun: 'file',
    sections: (columns) => files.map((file) => [diffTitle(file), ...diffLines(file, columns).lines]),
  });
}

async function confirm(chat: Conversation, title: string): Promise<boolean> {
  return (await chat.app.choose({ title, options: yesOrNo(), initial: 1 })) ?? false;
}

interface Choice extends ApplyOptions {
  install?: boolean;
  /** The user has just picked it, with the receipt before them. */
  isChosen?: boolean;
}

export function apply(chat: Conversation): Promise<void> {
  return applyAs(chat, {});
}

async function applyAs(chat: Conversation, { install: isInstalling, isChosen, ...given }: Choice): Promise<void> {
  const task = unapplied(chat);
  const receipt = receiptOf(chat.state.run, task);
  const { outcome, effects, extras } = receipt;
  const mayBeUnseen = !isChosen && chat.environment.settings.autoApply;
  const why =
    (effects?.rewritesPushed || mayBeUnseen) && !given.rewritePushed && (await whyNotAtOnce(chat.environment, task));
  if (why && !(await confirm(chat, `${why} Apply it?`))) return chat.app.say('Not applied. /apply asks again.');

  const options = applyOptionsFor(task, { ...given, rewritePushed: true });
  try {
    // The user's hooks, and their signing program, may need the terminal.
    const session = await chat.session();
    if (effects?.commits?.length) await chat.app.terminal.lend(() => session.apply(options));
    else await chat.work('Applying', () => session.apply(options));
  } catch (error) {
    return offerWayOut(chat, error, { ...options, install: isInstalling, isChosen: true });
  }
  const what = describeDelivered(receipt, options);
  const caveat = isUnproved(receipt) ? ` Its outcome was ${outcome}, so it is not proved.` : '';
  const done = effects?.summary.filter((text) => !text.startsWith(' ')).map((text) => ` ${text}.`) ?? [];
  if (what || effects)
    chat.app.say(`Applied${what && ` ${what}`}.${done.join('')}${caveat} /undo takes it out again.`, DONE);
  if (!extras?.installs.length) return;
  const command = installCommand(extras.installs);
  if (isInstalling ?? (await confirm(chat, `Your checkout needs \`${command}\`. Run it there?`)))
    await install(chat.environment.project, { run: chat.state.run, task: task.number }, extras.installs, () =>
      runInRoot(chat, command),
    );
}

async function runInRoot(chat: Conversation, command: string): Promise<CommandResult> {
  const { subfolder } = chat.environment.project;
  const fromRoot = subfolder ? `cd ${path.relative(subfolder, '.')} && ${command}` : command;
  const result = await chat.work(command, (session) => session.shell(fromRoot));
  if (result.ending === 'exited' && !result.exitCode) chat.app.say(`Ran \`${command}\` in your checkout.`, DONE);
  else chat.app.say(result.output.trim().split('\n').slice(-LAST_LINES).join('\n'));
  return result;
}

/** The model can settle a conflict with the user's work, and can mend what their hook refuses. */
async function offerWayOut(chat: Conversation, error: unknown, choice: Choice): Promise<void> {
  const isRefused = error instanceof HookRefusal;
  if (!isRefused && !(error instanceof ConflictError)) throw error;
  // The remedies of the command line follow these words.
  chat.app.say(isRefused ? error.said : error.message.replace(/(Nothing was written).*/s, '$1.'));
  const goOn = (text: string) => async () => chat.app.send(message(text));
  const options: Option<ReviewAction | undefined>[] = isRefused
    ? [
        {
          label: 'Have the model mend it',
          words: ['mend'],
          value: goOn(prompt('mend-for-hook', { output: error.said })),
        },
        { label: 'Apply without the hooks', value: () => applyAs(chat, { ...choice, verify: false }) },
      ]
    : [{ label: 'Have the model merge it', words: ['merge'], value: goOn(prompt('merge-wanted')) }];
  const action = await chat.offer({
    title: isRefused ? 'What now?' : 'The change clashes with your own. What now?',
    options: [...options, { label: 'Leave it for now', words: ['n', 'no'], value: undefined }],
    placeholder: 'Or say what to do next',
  });
  await action?.(chat);
}

export async function commit(chat: Conversation, given = ''): Promise<void> {
  const task = committableTask(chat.state);
  if (!task) throw new UsageError('There is no change to commit.');
  const question = { title: 'Commit this change alone, with this message?', placeholder: 'The commit message' };
  const answer = given ? { text: given } : await chat.app.ask({ ...question, draft: commitMessageOf(task) });
  if (!answer || !('text' in answer) || !answer.text) return;
  const session = await chat.session();
  // The user's hooks, and their signing program, may need the terminal.
  chat.app.say('Committing…');
  const id = await chat.app.terminal.lend(() => session.commit(answer.text));
  chat.app.say(`Committed ${id.slice(0, 8)}: ${answer.text.split('\n')[0]}`, DONE);
}

export async function undo(chat: Conversation): Promise<void> {
  const task = chat.state.tasks.findLast(({ fate }) => fate === 'applied');
  if (!task) throw new UsageError('Nothing has been applied in this conversation.');
  const undone = await chat.work('Undoing', (session) => session.undo());
  const receipt = receiptOf(chat.state.run, task);
  const { files, effects, extras } = receipt;
  const { removed = [], kept = [], reinstall } = undone.install ?? {};
  const others = [...(files.length || effects ? [] : (extras?.ignored ?? [])), ...removed];
  const isOnlyFiles = !effects && !others.length;
  chat.app.say(
    isOnlyFiles
      ? `Took the change to ${listSome(files)} out of your files.`
      : `Took back ${describeUndone([...files, ...others], receipt)}.`,
    DONE,
  );
  for (const text of undoWarnings({ removed, kept })) chat.app.say(text);
  if (reinstall && (await confirm(chat, `\`${reinstall}\` brings your dependencies back too. Run it?`)))
    await runInRoot(chat, reinstall);
}

export async function discard(chat: Conversation): Promise<void> {
  const task = unapplied(chat);
  await (await chat.session()).discard();
  chat.app.say(`Discarded. It stays in git as refs/belay/${chat.state.run}/${refOf(task)}.`);
}

export function setAutoApply(chat: Conversation, isOn: boolean): void {
  saveSetting('user', 'autoApply', isOn);
  chat.environment.settings.autoApply = isOn;
  chat.app.say(
    isOn
      ? 'Verified work is applied at once from now on. /autoapply turns that off.'
      : 'Work waits for you to apply it.',
  );
}

export function setAutoReview(chat: Conversation, isOn: boolean): void {
  saveSetting('user', 'review', isOn);
  chat.environment.settings.review = isOn;
  chat.app.say(
    isOn
      ? 'A challenger tests every change from now on. /autoreview turns that off.'
      : 'Changes are challenged only at /review.',
  );
}

type ReviewAction = (chat: Conversation) => Promise<unknown> | undefined;

async function acceptFailures(chat: Conversation, names: string[]): Promise<void> {
  const receipt = await chat.work(undefined, (session) => session.acceptFailures(names));
  chat.app.say(`Listed ${listSome(names)} under "knownFailures" in .agentrc.`, DONE);
  chat.transcript.showReceipt(receipt);
  await review(chat, false);
}

/** The first takes all that is on offer. */
function waysToApply(receipt: Receipt): Option<ReviewAction>[] {
  const { files, effects, extras } = receipt;
  const { ignored = [], installs = [] } = extras ?? {};
  const way = (label: string, choice: Choice) => ({
    label,
    value: (chat: Conversation) => applyAs(chat, { ...choice, isChosen: true }),
  });
  const verb = isUnproved(receipt) ? 'Apply all the same' : 'Apply';
  const all = `${verb}${ignored.length ? `, with ${listSome(ignored, 3)}` : ''}${installs.length ? `, and run \`${installCommand(installs)}\`` : ''}`;
  const hasChange = files.length > 0 || effects !== undefined;
  return [
    { ...way(all, { ignored: true, install: true }), words: ['y', 'yes', 'apply'] },
    ...(ignored.length && installs.length
      ? [way('Apply, and install nothing', { ignored: true, install: false })]
      : []),
    ...(hasChange && all !== verb ? [way('Apply only the change', { ignored: false, install: false })] : []),
  ];
}

function choicesFor(chat: Conversation, receipt: Receipt): Option<ReviewAction | undefined>[] {
  const { outcome, checks, task, files, effects } = receipt;
  const isVerified = outcome === 'verified';
  const isLatest = task === chat.state.tasks.length;
  const unaccepted = oldFailuresIn(outcome === 'unverified' && isLatest ? checks : []).filter(
    (name) => !hasPlaceholder(name) && !chat.environment.settings.knownFailures.includes(name),
  );
  const accept = {
    label: `Accept the ${plural(unaccepted.length, 'old failure')} from now on, and judge it again`,
    words: ['accept'],
    value: () => acceptFailures(chat, unaccepted),
  };
  const lookFirst: ReviewAction = async () => {
    await showDiff(chat);
    await review(chat, false);
  };
  const always: ReviewAction = () => {
    setAutoApply(chat, true);
    return applyAs(chat, { isChosen: true });
  };
  return [
    ...waysToApply(receipt),
    ...(chat.environment.project.isGit && files.length && !effects?.commits?.length
      ? [{ label: 'Apply and commit', words: ['commit'], value: commit }]
      : []),
    ...(files.length ? [{ label: 'See the whole diff', words: ['diff'], value: lookFirst }] : []),
    { label: 'Keep working', words: ['n', 'no'], value: undefined },
    { label: 'Discard', words: ['discard'], value: discard },
    ...(isVerified ? [{ label: 'Apply, and from now on apply verified work at once', value: always }] : []),
    ...(unaccepted.length ? [accept] : []),
  ];
}

/** Asks what is to become of the unapplied work. */
export async function review(chat: Conversation, unprompted = true): Promise<void> {
  const task = pendingTask(chat.state);
  if (!task) return;
  const receipt = receiptOf(chat.state.run, task);
  const options = choicesFor(chat, receipt);
  const isDoubtful = isUnproved(receipt);
  const count = markedFiles(receipt).length;
  const what = count && !receipt.effects?.commits ? plural(count, 'file') : 'this';
  const where = chat.environment.project.isGit ? 'checkout' : 'folder';
  const action = await chat.offer({
    title: `Apply ${what} to your ${where}?${isDoubtful ? ' The change is not proved.' : ''}`,
    options,
    initial: isDoubtful ? options.findIndex(({ value }) => !value) : 0,
    placeholder: 'Or say what to do next',
    unprompted,
  });
  await action?.(chat);
}
