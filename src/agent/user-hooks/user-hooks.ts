// The user's `hooks` setting. A hook can refuse and can add feedback. Nothing that it says grants or proves anything.

import { prompt } from '../../core/prompts.ts';
import { oneLine } from '../../core/text.ts';
import { Refusal } from '../../tools/tool.ts';
import type { LoopHooks } from '../hooks.ts';
import type { Parts } from '../parts.ts';
import type { HookAnswer } from './command.ts';

const SECONDS = { beforeTool: 60, afterStep: 60, beforeFinish: 600 };
/** How often the work goes back. After that the refusal is the task's outcome. */
const MOST_TURNBACKS = 3;
const MOST_DIFF_BYTES = 4 * 2 ** 20;

export function userHooks({
  run,
  task,
  profile,
  workspace: opening,
}: Parts<'run' | 'task' | 'profile' | 'workspace'>): LoopHooks {
  const { settings, project, modelSecrets, secrets } = run.environment;
  const { hooks } = settings;
  if (!hooks) return {};
  let turnbacks = 0;
  let standing: string | undefined;

  /** Runs the event's commands in order, up to the first that refuses. They run in the user's checkout, not the model's. */
  async function ask(event: keyof typeof SECONDS, factsOf: () => Promise<object> | object) {
    const feedback: string[] = [];
    const commands = hooks?.[event] ?? [];
    if (!commands.length) return { feedback };
    const { runHook } = await import('./command.ts');
    const { tree } = (await (await opening).tree()).sandbox.spec;
    const { root } = project;
    const input = { hook_event_name: event, session_id: (run.parent ?? run).id, cwd: root, tree, ...(await factsOf()) };
    const env = { BELAY_PROJECT_DIR: root, BELAY_TREE: tree };
    const options = { cwd: root, env, withheld: modelSecrets.variables, seconds: SECONDS[event], signal: task.signal };
    for (const command of commands) {
      const { kind, text }: HookAnswer = await runHook(command, input, options);
      const said = secrets.redactor.redact(text);
      if (kind === 'refused') return { feedback, refusal: said || 'It gave no reason.' };
      if (kind === 'passed' && said) feedback.push(said);
      if (kind === 'broken' && task.isNews(`hook ${command}`))
        task.notify(`The ${event} hook \`${command}\` failed, and so refused nothing. ${oneLine(said, 300)}`);
    }
    return { feedback };
  }

  async function changeSince(commit: string) {
    const { history } = await opening;
    const { head } = task;
    const [changes, patch] = await Promise.all([
      history.changes(commit, head.commit),
      history.patch(commit, head.commit),
    ]);
    return { files: changes.map(({ path }) => path), diff: patch.subarray(0, MOST_DIFF_BYTES).toString() };
  }

  return {
    async beforeTool({ id, name, input }) {
      const { feedback, refusal } = await ask('beforeTool', () => ({
        tool_name: name,
        tool_input: input,
        tool_use_id: id,
      }));
      for (const text of feedback) task.outbox.push(() => task.tell('hook-feedback', { text }));
      if (!refusal) return;
      const summary = `a hook refused: ${oneLine(refusal, 140)}`;
      throw Object.assign(new Refusal(prompt('hook-refused-call', { text: refusal })), { summary });
    },

    async afterStep({ checkpoint, tools }) {
      const { feedback, refusal } = await ask('afterStep', async () => {
        const before = checkpoint && task.state.checkpoints[checkpoint.checkpoint - 1];
        return { tools, ...(await changeSince((before ?? task.head).commit)) };
      });
      for (const text of feedback) task.tell('hook-feedback', { text });
      if (!refusal) return;
      task.notify(`A hook objects to that step: ${oneLine(refusal, 300)}`);
      task.tell('hook-refused-step', { text: refusal });
      if (checkpoint) task.reconsider();
    },

    async beforeFinish() {
      // A member's work is judged as part of the lead's.
      if (profile.policy.isProvisional || !task.state.claim) return;
      const { summary } = task.state.claim;
      const { feedback, refusal } = await ask('beforeFinish', async () => ({
        summary,
        ...(await changeSince((await opening).base.commit)),
      }));
      for (const text of feedback) task.notify(`A hook says: ${oneLine(text, 300)}`);
      standing = refusal;
      if (!refusal || turnbacks++ >= MOST_TURNBACKS) return;
      task.notify(`A hook sends the work back: ${oneLine(refusal, 300)}`);
      task.record({ type: 'turnback', cause: 'user', by: 'hook' });
      task.tell('hook-refused-finish', { text: refusal });
    },

    afterVerdict(verdict) {
      if (!standing || verdict.outcome === 'failed') return verdict;
      const reason = `A beforeFinish hook refuses the work: ${oneLine(standing, 400)}`;
      return {
        ...verdict,
        outcome: 'blocked',
        reason,
        proof: null,
        concerns: [{ kind: 'hook', outcome: 'blocked', reason }],
      };
    },
  };
}
