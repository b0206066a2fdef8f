import path from 'node:path';
import { UsageError } from '../../core/errors.ts';
import { plural, revealed, shellQuote } from '../../core/text.ts';
import type { Settings } from '../../store/settings/schema.ts';
import { ContextOverflow } from '../errors.ts';
import { ImageGate } from '../images.ts';
import { newCallId, type SealedCarry } from '../shape-messages.ts';
import type { Model } from '../types.ts';
import { engineDir, hasEngine } from './engine.ts';
import { askEngine } from './process.ts';
import { findWeights, sourceOf } from './weights.ts';

/** A model that runs on this machine. It is loaded at the first request, and fetches nothing. */
export function openLocalModel(name: string, settings: Settings): Model & { weights: string } {
  const weights = findWeights(sourceOf(name));
  if (!weights || !hasEngine()) {
    const lacking = `${revealed(name)} needs its ${weights ? 'engine' : 'weights'}, which Belay fetches only when asked.`;
    throw new UsageError(`${lacking} Run: belay pull ${revealed(shellQuote(name))}`);
  }
  const { contextWindow, reasoningEffort, local } = settings;
  const setup = { ...local, engineDir: engineDir(), weights, contextWindow, thinks: reasoningEffort !== 'none' };
  const author = `local ${path.basename(weights)}`;
  const images = new ImageGate({ takesImages: false });
  let knownWindow = contextWindow;

  return {
    name,
    weights,
    cachedShare: 0,
    get contextWindow() {
      return knownWindow;
    },
    async reply(request) {
      const question = {
        messages: images.load(request),
        tools: request.tools,
        requireCall: request.requireCall,
        hasDigest: Boolean(request.digest),
        author,
      };
      let answer = await askEngine(setup, question, request);
      if (answer.wantsDigest)
        answer = await askEngine(setup, { ...question, digest: await request.digest?.() }, request);
      const { window, reply } = answer;
      knownWindow = window;
      if (!reply) {
        const remedy = 'Raise "contextWindow", or choose a model with a larger one.';
        throw new ContextOverflow(`The prompt does not fit a window of ${plural(window, 'token')}. ${remedy}`, window);
      }
      const carry: SealedCarry = { version: 1, from: author, data: reply.carry };
      return {
        text: reply.text,
        calls: reply.calls.map((call) => ({ ...call, id: newCallId(), arguments: call.arguments || '{' })),
        usage: { ...reply.tokens, cost: 0 },
        ...(reply.carry !== undefined && { carry }),
        ...(reply.cutOff && { cutOff: true }),
      };
    },
  };
}
