import { NOTHING_CHANGED } from '../../core/outcome.ts';
import { ContextOverflow } from '../../model/errors.ts';
import { estimateTokens } from '../../model/tokens.ts';
import type { Model, ModelReply } from '../../model/types.ts';
import { showFailureSource } from '../context/failure-source.ts';
import { assertFits, makeRoom } from '../context/fold.ts';
import { includeMentioned } from '../context/include.ts';
import type { Requests } from '../context/request.ts';
import type { LoopHooks } from '../hooks.ts';
import { goOnAfterCutOff } from '../limits.ts';
import type { Parts } from '../parts.ts';
import type { Task } from '../task.ts';
import { deliverNews } from './check.ts';

/** Asks the model for one step. */
export async function think(
  parts: Parts<'run' | 'task' | 'profile' | 'approvals' | 'budget' | 'workspace'>,
  requests: Requests,
  hooks: Pick<Required<LoopHooks>, 'beforeRequest'>,
): Promise<void> {
  const { run, task, approvals } = parts;
  const model = await run.openModel();
  await approvals.ensureConfinement();
  await hooks.beforeRequest();
  // A run's first request has no news to wait for, so it leaves before the tree is ready.
  if (task.state.base || task.state.number > 1) {
    await deliverNews(parts);
    await showFailureSource(parts);
  }
  for (const text of run.inbox.takeUnheard()) {
    task.record({ type: 'message', text });
    await includeMentioned(run, text);
  }

  const { text, calls, usage, carry, cutOff } = await request(parts, requests, model);
  const begun = text.trim() && task.state.cutOffs.join('');
  parts.budget.release();
  task.rawCalls = calls;
  requests.recordPrefix(model.name);
  task.record({ type: 'reply', step: task.state.steps + 1, text, calls, usage, carry, cutOff });
  if (cutOff) goOnAfterCutOff(task, calls);
  else if (!calls.length && !run.inbox.unheard.length) onProse(parts, begun + text);
}

async function request(
  parts: Parts<'run' | 'task' | 'profile' | 'budget' | 'workspace'>,
  requests: Requests,
  model: Model,
  window = model.contextWindow,
): Promise<ModelReply> {
  const { run, task, profile, budget } = parts;
  makeRoom(task, requests, window, model.cachedShare);
  const { tokens } = requests;
  assertFits(tokens, model.contextWindow);
  budget.reserve({ tokens, model });
  let streamed = '';
  try {
    return await model.reply({
      ...requests.build(),
      requireCall: task.state.silences > 0 && !profile.endsInProse,
      digest: async () => (await import('../digest/digest.ts')).digestOf(parts),
      readImage: (image) => run.images.read(image),
      signal: task.signal,
      onText(text) {
        streamed += text;
        task.recorder.show({ type: 'text', text });
      },
      onThinking: (text) => task.recorder.show({ type: 'thinking', text }),
      onNotice(text) {
        streamed = '';
        task.notify(text);
      },
    });
  } catch (error) {
    budget.release({ wasCut: task.signal.aborted });
    if (streamed.trim() && profile.audience === 'attended') keepPartOfReply(task, streamed, tokens, model);
    if (!(error instanceof ContextOverflow)) throw error;
    // The estimate was too low, or the window is smaller than was thought.
    const smaller = Math.min(error.limit ?? tokens, tokens);
    if (!makeRoom(task, requests, smaller)) throw error;
    return request(parts, requests, model, smaller);
  }
}

/** The user has read this much, and may answer it. A provider bills it, and reports nothing. */
function keepPartOfReply(task: Task, text: string, input: number, model: Model): void {
  const usage = { input, cached: 0, output: estimateTokens(text), cost: model.priceOf?.(input) ?? 0 };
  task.record({ type: 'reply', step: task.state.steps + 1, text, calls: [], usage });
  task.tell('reply-stopped');
}

/** A reply with no tool call: an answer, or a model that believes it has finished. */
function onProse({ task, profile }: Parts<'task' | 'profile'>, summary: string): void {
  const { worked, silences } = task.state;
  const hasWords = summary.trim() !== '';
  if (silences === 1 && !(hasWords && profile.endsInProse)) {
    task.tell(profile.reminder);
  } else if (hasWords && profile.mayAnswer && !worked) {
    task.record({ type: 'end', outcome: 'answered', reason: NOTHING_CHANGED, summary });
  } else if (profile.isReadOnly) {
    task.record({ type: 'end', outcome: 'error', reason: 'The model gave two empty replies. Try another model.' });
  } else {
    task.record({ type: 'finish', summary, evidence: [], implied: true });
  }
}
