// A challenger for a change that no task of Belay's made. It is a run of its own, whose change is its failing tests.
import { openTask, runLoop } from '../agent/loop.ts';
import type { Feature } from '../agent/parts.ts';
import { Run } from '../agent/run.ts';
import { Stop } from '../agent/task.ts';
import type { Challenge, Receipt } from '../core/events.ts';
import type { Verdict } from '../proof/types.ts';
import { quoted } from '../team/brief.ts';
import {
  briefOf,
  type ChallengedChange,
  challengerProfile,
  factsOf,
  NO_VERDICT,
  verdictTool,
} from '../team/challenger.ts';
import type { Snapshot } from '../workspace/types.ts';
import type { SessionEnvironment } from './environment.ts';

/** Of all that the challenger wrote, `belay apply` is to deliver only the tests that fail. */
const keepFailingTests: Feature = ({ task, workspace }) => ({
  async afterTask() {
    const opened = await workspace;
    const [challenge] = task.state.team.challenges;
    const files = new Map(challenge?.files.map((file) => [file, { from: challenge.commit }]));
    await opened.moveTo(await opened.history.graft(opened.base.commit, files));
    return undefined;
  },
});

interface Review extends Pick<Receipt, 'run' | 'steps' | 'usage'> {
  objections: string[];
  challenges: Challenge[];
  /** Set if an error, a limit or the user ended it before its verdict. */
  stop?: Pick<Receipt, 'outcome' | 'reason'>;
}

export async function challengeAlone(
  environment: SessionEnvironment,
  subject: ChallengedChange & Snapshot,
  { task: text, verdict, onProgress }: { task: string; verdict: Verdict; onProgress(text: string): void },
): Promise<Review> {
  const { signal } = subject.baseline;
  const { commit, tree } = subject;
  const model = await environment.openModel(environment.settings.roles?.reviewer);
  const run = new Run(environment, { startFrom: { base: { commit, tree } } });
  try {
    run.model = model;
    let objections = [NO_VERDICT];
    run.recorder.subscribe((event) => {
      if (event.type === 'call') onProgress(`${event.name} ${event.title}`);
      if (event.type === 'review') objections = event.objections;
    });
    const brief = await briefOf(subject, { rules: quoted(text), facts: factsOf(verdict), claim: '' });
    run.recorder.record({ type: 'task', task: 1, kind: 'ask', review: true, text: brief, model: model.name });
    signal.throwIfAborted();
    const parts = openTask(run, challengerProfile(run.recorder.task));
    const { task } = parts;
    signal.addEventListener('abort', () => task.stop(new Stop('interrupted', 'Interrupted.')), { signal: task.signal });
    const { outcome, reason, steps, usage } = await runLoop(parts, [
      verdictTool(async () => subject),
      keepFailingTests,
    ]);
    const stop = outcome === 'answered' ? undefined : { outcome, reason };
    return { run: run.id, steps, usage, objections, challenges: task.state.team.challenges, stop };
  } finally {
    await run.close();
  }
}
