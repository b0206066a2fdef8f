import { receiptOf } from '../../../agent/state/receipt.ts';
import type { TaskState } from '../../../agent/state/state.ts';
import { applyOptionsFor, applyTask, changeOf, commitMessageOf, commitTask } from '../../../app/deliver.ts';
import { install } from '../../../app/install.ts';
import { changedTask, chooseRun, hasChange, mainTask, noteInJournal } from '../../../app/stored-runs.ts';
import { installCommand } from '../../../core/delivery.ts';
import { UsageError } from '../../../core/errors.ts';
import type { EventOf } from '../../../core/events.ts';
import { oneLine, printable } from '../../../core/text.ts';
import { modelSecrets } from '../../../model/open.ts';
import { appliedNotes, lines } from '../../../report/lines.ts';
import { print, printJson } from '../../../report/print.ts';
import { describeDelivered, isUnproved } from '../../../report/receipt.ts';
import { runOnHost } from '../../../sandbox/host.ts';
import { isLive } from '../../../store/runs.ts';
import { loadSettings } from '../../../store/settings/load.ts';
import type { ApplyOptions } from '../../../workspace/apply/apply.ts';
import { subjectOf } from '../../../workspace/apply/commit.ts';
import { branchChange } from '../../../workspace/apply/publish.ts';
import type { Project } from '../../../workspace/types.ts';
import type { Flags } from '../flags.ts';
import { type Writing, writing } from '../project.ts';
import { commandFor } from '../receipt.ts';

interface ApplyFlags extends Flags, Pick<ApplyOptions, 'ignored' | 'rewritePushed' | 'verify'> {
  install?: boolean;
  commit?: boolean;
  message?: string;
}

/** With no id it is the change that `belay diff` shows, and never an older one in its place. */
function chooseTask(project: Project, prefix: string | undefined, { commit, branch, install }: ApplyFlags) {
  const stored = chooseRun(project, prefix, hasChange, 'There is no result to apply.');
  const { run } = stored;
  if (!mainTask(stored)?.receipt && isLive(project.root, run)) {
    throw new UsageError(`Run ${run} is still working. Wait for it, or stop it first.`);
  }
  const task = changedTask(stored);
  // What is applied can still be committed, or installed.
  const isSettled =
    task.fate === 'discarded' || (task.fate === 'applied' && !commit && !install && branch === undefined);
  if (isSettled && !prefix) {
    throw new UsageError(
      `The latest change, of run ${run}, is ${task.fate} already. Name a run: \`belay runs\` lists them.`,
    );
  }
  return { run, task };
}

function report(run: string, task: TaskState, done: string, flags: ApplyFlags): void {
  const receipt = receiptOf(run, task);
  const { outcome, reason, effects } = receipt;
  const isVerified = outcome === 'verified';
  // A conflict's reason is over once the change is in.
  const verdict = !isUnproved(receipt) || outcome === 'conflict' ? [] : lines('warn', `! ${oneLine(reason, 300)}`);
  const what = describeDelivered(receipt, applyOptionsFor(task, flags));
  const headline = lines(isVerified ? 'good' : 'plain', `${done} run ${run} (${outcome})${what && `: ${what}`}`);
  const rest = flags.branch === undefined ? (effects?.summary ?? []).flatMap((text) => lines('plain', text, '  ')) : [];
  print([...headline, ...rest, ...verdict], flags.json ? process.stderr : process.stdout);
}

async function deliver(prefix: string | undefined, flags: ApplyFlags, { project, signal, recovery }: Writing) {
  const { commit, branch, json } = flags;
  const recovered = recovery?.result === 'completed' && recovery.action === 'apply' ? recovery : undefined;
  const { run, task } = chooseTask(project, prefix ?? recovered?.run, flags);
  const change = changeOf(run, task);
  const message = flags.message ?? commitMessageOf(task);
  const stream = json ? process.stderr : process.stdout;
  const { ignored, rewritePushed, verify } = flags;
  const options = { signal, ignored, rewritePushed, verify };
  const installs = task.extras?.installs ?? [];
  const record = (event: EventOf<'applied' | 'undone'>) => {
    noteInJournal(project, run, event);
    if (event.type !== 'applied') return;
    if (json) printJson(event);
    report(run, task, 'Applied', flags);
    print(appliedNotes(installs.length ? { ...event, manifests: [] } : event), stream);
  };
  const from = { project, run, record, recovery };

  if (branch !== undefined) {
    await branchChange(project, change, branch, message, { signal });
    return report(run, task, `Made the branch ${branch} from`, flags);
  }
  if (commit) {
    const id = await commitTask(from, task, message, options);
    print(lines('plain', `Committed ${id.slice(0, 8)}: ${await subjectOf(project, id)}`), stream);
  } else if (!(flags.install && task.fate === 'applied')) {
    await applyTask(from, task, options);
    print(lines('dim', `${commandFor(flags)} undo ${run}  # take it out again`), stream);
  }

  if (!installs.length) return;
  const command = installCommand(installs);
  if (!flags.install)
    return print(
      lines('warn', `${commandFor(flags)} apply ${run} --install  # your checkout needs \`${command}\``),
      stream,
    );
  print(lines('dim', `$ ${command}`), stream);
  const { variables: withheld } = modelSecrets(loadSettings(project.root, {}));
  const onOutput = (text: string) => void stream.write(printable(text));
  await install(project, change, installs, () => runOnHost(command, project.root, { withheld, signal, onOutput }));
}

export async function apply([prefix]: string[], flags: ApplyFlags): Promise<number> {
  const { commit, branch } = flags;
  if (commit && branch !== undefined) throw new UsageError('Give --commit or --branch, not both.');
  if (flags.message !== undefined && !commit && branch === undefined) {
    throw new UsageError('--message is for a commit. Add --commit or --branch.');
  }
  return writing(flags, (context) => deliver(prefix, flags, context));
}
