import { receiptOf } from '../../../agent/state/receipt.ts';
import { type RunState, stateOf, type TaskState } from '../../../agent/state/state.ts';
import { changeOf, commitMessageOf } from '../../../app/deliver.ts';
import { patchWarnings, Shareable } from '../../../app/shareable.ts';
import { chooseRun, hasChange, loadRun, mainTask, storedMembers, storedRuns } from '../../../app/stored-runs.ts';
import { ServiceError, UsageError } from '../../../core/errors.ts';
import { exitCodes } from '../../../core/outcome.ts';
import { defused } from '../../../core/text.ts';
import { type Example, examplesOf } from '../../../report/examples.ts';
import { fateOf } from '../../../report/fate.ts';
import { lines } from '../../../report/lines.ts';
import { linesOfPatch, mailHeader } from '../../../report/patch-text.ts';
import { print, printJson, warn } from '../../../report/print.ts';
import { describeOutcome } from '../../../report/receipt.ts';
import { findRun, isLive } from '../../../store/runs.ts';
import type { Project } from '../../../workspace/types.ts';
import type { Flags } from '../flags.ts';
import { projectToRead } from '../project.ts';

interface ExportFlags extends Flags {
  format: 'chat' | 'patch';
  all?: boolean;
}

function factsOf(run: string, task: TaskState) {
  const { outcome, proof, files, base, commit, usage } = receiptOf(run, task);
  return { kind: task.kind, outcome, proof, files, base, commit, usage };
}

function printChat({ run, tasks, startedAt }: RunState, shareable: Shareable, project: Project): void {
  const printExample = ({ messages, tools, ...about }: Example, facts: object) => {
    if (!tools && about.task === 1 && about.steps[0] === 1)
      warn(`Run ${run} was stored without its system prompt and tools, so its lines lack them.`);
    printJson({ messages, tools, metadata: { run, startedAt, ...about, ...facts } });
  };
  for (const example of examplesOf(shareable.events(run))) {
    // A conversation that is still open may have begun another task by now.
    const task = tasks[example.task - 1];
    if (task) printExample(example, { ...factsOf(run, task), fate: fateOf(task, tasks) });
  }
  for (const { task: number, member, role, status, journal } of storedMembers(project, shareable.events(run))) {
    const [task, own] = [tasks[number - 1], stateOf(shareable.events(journal)).tasks.at(-1)];
    if (!task || !own) continue;
    const fate = fateOf(own, []) && (status === 'done' ? fateOf(task, tasks) : 'discarded');
    for (const example of examplesOf(shareable.events(journal), role))
      printExample({ ...example, task: number }, { ...factsOf(run, own), fate, member, role });
  }
}

/** A task's change holds the unapplied work before it. So the applied ones and the last make up the whole run. */
async function printPatches(stored: RunState, shareable: Shareable): Promise<void> {
  const { run, tasks, startedAt } = stored;
  const { isTTY } = process.stdout;
  for (const task of tasks) {
    const fate = fateOf(task, tasks);
    if (!fate || (task.fate !== 'applied' && task !== mainTask(stored))) continue;
    const change = changeOf(run, task);
    const shared = await shareable.patch(change, { binary: !isTTY });
    const { patch, altered, withheld } = shared;
    for (const text of patchWarnings({ ...shared, altered: isTTY ? [] : altered })) warn(text);
    if (withheld.length) warn(`\`belay diff ${run}\` has the whole change.`);
    if (!patch.length) continue;
    const header = mailHeader(change.commit, startedAt, commitMessageOf(task), {
      'Belay-Run': `${run}, task ${task.number}`,
      'Belay-Outcome': describeOutcome(receiptOf(run, task)),
      'Belay-Fate': fate,
    });
    if (isTTY) print([...lines('plain', header), ...linesOfPatch(patch.toString())]);
    else process.stdout.write(Buffer.concat([Buffer.from(defused(header)), patch, Buffer.from('\n')]));
  }
}

const formats = {
  chat: {
    fits: ({ tasks }: RunState) => tasks.some(({ steps, team }) => steps + team.steps > 0),
    content: 'reply from a model',
    write: printChat,
  },
  patch: {
    fits: (run: RunState) => hasChange(run) || run.tasks.some(({ fate }) => fate === 'applied'),
    content: 'change',
    write: printPatches,
  },
};

function chosenRuns(project: Project, prefixes: string[], { format, all }: ExportFlags): string[] {
  const { fits, content } = formats[format];
  const isWorking = ({ run, tasks }: RunState) => !tasks.at(-1)?.receipt && isLive(project.root, run);
  const isReady = (run: RunState) => fits(run) && !isWorking(run);
  const lack = `No run here has ended with a ${content} to export.`;
  if (all) {
    if (prefixes.length) throw new UsageError('Name runs or give --all, not both.');
    const ready: { run: string; startedAt: string }[] = [];
    for (const each of storedRuns(project, warn))
      if (isReady(each)) ready.push({ run: each.run, startedAt: each.startedAt });
    if (!ready.length) throw new UsageError(`${lack} \`belay runs\` lists this project's runs.`);
    return ready.sort((a, b) => a.startedAt.localeCompare(b.startedAt)).map(({ run }) => run);
  }
  if (!prefixes.length) return [chooseRun(project, undefined, isReady, lack).run];
  const ids = [...new Set(prefixes.map((prefix) => findRun(project.root, prefix)))];
  for (const id of ids) {
    const run = loadRun(project, id);
    if (isWorking(run)) throw new UsageError(`Run ${id} is still working. Wait for it, or stop it first.`);
    if (!fits(run)) throw new UsageError(`Run ${id} has no ${content} to export. \`belay show ${id}\` says why.`);
  }
  return ids;
}

export async function exportRuns(prefixes: string[], flags: ExportFlags): Promise<number | undefined> {
  const project = await projectToRead(flags);
  const ids = chosenRuns(project, prefixes, flags);
  const shareable = await Shareable.open(project);
  let exitCode: number | undefined;
  for (const id of ids) {
    try {
      await formats[flags.format].write(loadRun(project, id, shareable.events(id)), shareable, project);
    } catch (error) {
      if (!(error instanceof ServiceError) || ids.length === 1) throw error;
      warn(`Left out run ${id}. ${error.message}`);
      exitCode = exitCodes.error;
    }
    // A slow reader must not make every run's output pile up in memory.
    await new Promise((resolve) => process.stdout.write('', resolve));
  }
  return exitCode;
}
