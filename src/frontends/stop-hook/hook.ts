// `belay verify --hook <name>`: Belay's gate before another agent stops. Whatever happens, it answers and exits 0.
import { buffer } from 'node:stream/consumers';
import { redacted } from '../../agent/recorder.ts';
import { workspaceIn } from '../../agent/trees.ts';
import { openEnvironment, type SessionEnvironment } from '../../app/environment.ts';
import { judge } from '../../app/verify.ts';
import { explained, UsageError } from '../../core/errors.ts';
import { isRecord, parseJson } from '../../core/json.ts';
import { printable, revealed } from '../../core/text.ts';
import type { Concern } from '../../proof/types.ts';
import { printJson, warn } from '../../report/print.ts';
import { writtenText } from '../../store/files.ts';
import { commonDir, openProject } from '../../workspace/project.ts';
import type { Snapshot } from '../../workspace/types.ts';
import type { Flags } from '../cli/flags.ts';
import { stoppable } from '../cli/signals.ts';
import { type Call, callOf, HOSTS, type Host, isHostName, type Reply, SECONDS } from './hosts.ts';
import { type Judgement, MOST_BLOCKS, replyTo, unproved } from './reply.ts';
import { type Watch, Watches } from './watch.ts';

/** Belay gives up this long before the host would kill it, so that the user hears why. */
const MARGIN_SECONDS = 30;

async function readCall(name: string): Promise<Call> {
  if (!isHostName(name))
    throw new UsageError(`--hook takes ${Object.keys(HOSTS).join(', ')}, and not "${revealed(name)}".`);
  const input = process.stdin.isTTY ? undefined : parseJson(writtenText(await buffer(process.stdin), 'The input'));
  if (!isRecord(input)) throw new UsageError(`--hook needs the JSON of ${HOSTS[name].title} on standard input.`);
  return callOf(name, input);
}

/** The agent may have moved to a worktree, which is then its project, or only looked into another repository. */
async function folderOf({ cwd = '.', calledAs }: Call): Promise<string> {
  // Another agent may have inherited it from a Claude Code that started it.
  const started = calledAs === 'claude' && process.env.CLAUDE_PROJECT_DIR;
  if (!started || started === cwd) return cwd;
  const [here, there] = await Promise.all([openProject(cwd).catch(() => undefined), openProject(started)]);
  return here && (!there.isGit || commonDir(here) === commonDir(there)) ? cwd : started;
}

async function judgeSince(environment: SessionEnvironment, since: Watch, flags: Flags): Promise<Judgement> {
  const stopper = new AbortController();
  const timeUp = AbortSignal.timeout((SECONDS.stop - MARGIN_SECONDS) * 1000);
  const signal = AbortSignal.any([stopper.signal, timeUp]);
  let concerns: Concern[] = [];
  environment.secrets.scan();
  const receipt = await stoppable(
    () => stopper.abort(),
    () =>
      judge(environment, {
        since,
        signal,
        requireProof: flags.requireProof,
        onVerdict(verdict) {
          concerns = redacted(verdict.concerns, environment.secrets.redactor);
        },
      }),
  ).catch((error) => {
    if (!signal.aborted) throw new Error(environment.secrets.redactor.redact(explained(error)));
    throw new Error(timeUp.aborted ? `The checks took over ${SECONDS.stop / 60} minutes.` : 'It was interrupted.');
  });
  return { receipt, concerns };
}

/** Notes where a session or a turn begins. At a stop, it gives what is to be judged, if anything is. */
async function track({ moment, isWakeUp }: Call, watches: Watches, present: Snapshot): Promise<Watch | undefined> {
  const known = watches.read();
  if (moment === 'start') {
    if (!known) watches.save(await watches.startFrom(present));
    return void (await watches.forgetOldOnes());
  }
  if (moment === 'prompt') {
    // What the user did between two turns is not the agent's to answer for.
    const wasUsersTurn = known && !known.isWorking && !isWakeUp;
    const watch = !known || (wasUsersTurn && present.tree !== known.seen) ? await watches.startFrom(present) : known;
    return void watches.save({ ...watch, ...(wasUsersTurn && { terms: watches.terms }), isWorking: true });
  }

  const watch = await watches.pastOthersCommits(known ?? (await watches.startFromHead(present)), present);
  // The last word has been said. What the agent changed after it is judged at its next stop.
  if (watch.blocks > MOST_BLOCKS)
    return void watches.save({ ...watch, blocks: 0, isWorking: present.tree !== watch.seen });
  if (present.tree !== watch.seen && present.tree !== watch.base.tree) return watch;
  return void watches.save({ ...watch, seen: present.tree, blocks: 0, isWorking: false });
}

async function answer(call: Call, flags: Flags): Promise<Reply> {
  const cwd = flags.C ?? (await folderOf(call));
  const environment = await openEnvironment({ ...flags, cwd, lazyModel: true }, { isReadOnly: true });
  const { project } = environment;
  if (!project.isGit) throw new UsageError(`${project.root} is no git repository, which the stop hook needs.`);
  if (call.host !== call.calledAs && (await import('./install.ts')).isInstalled(project, call.host)) return {};

  const workspace = await workspaceIn(environment);
  const watches = new Watches(project, workspace, call, environment.settings);
  let present: Snapshot;
  let watch: Watch | undefined;
  try {
    present = await workspace.snapshot();
    watch = await track(call, watches, present);
  } finally {
    await workspace.close();
  }
  if (!watch) return {};

  const judgement = await judgeSince(environment, watch, flags);
  const { isMute }: Host = HOSTS[call.host];
  const { toAgent, toUser, ...tally } = replyTo(judgement, watch, isMute);
  const isSentBack = tally.blocks > 0 && tally.blocks <= MOST_BLOCKS;
  // Saved first: a block that could not be counted might never end.
  watches.save(
    judgement.receipt.outcome === 'verified'
      ? await watches.startFrom(present)
      : { ...watch, ...tally, isWorking: isSentBack, seen: isSentBack ? watch.seen : present.tree },
  );
  return { toAgent, toUser };
}

export async function answerHook(name: string, flags: Flags): Promise<number> {
  let call: Call | undefined;
  let reply: Reply = {};
  try {
    call = await readCall(name);
    if (call.moment && !call.isCutShort) reply = await answer(call, flags);
  } catch (error) {
    const notice = unproved(`Belay could not judge it. ${explained(error)}`);
    warn(notice);
    // Before a stop there is no work to speak of, and the stop will meet the same failure.
    if ((call?.moment ?? 'stop') === 'stop') reply = { toUser: notice };
  }
  const { toAgent = '', toUser = '' } = reply;
  const json = HOSTS[call?.host ?? 'claude'].answer({ toAgent: printable(toAgent), toUser: printable(toUser) });
  if (json) printJson(json);
  return 0;
}
