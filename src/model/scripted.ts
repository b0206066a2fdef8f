import { setTimeout as sleep } from 'node:timers/promises';
import { ServiceError } from '../core/errors.ts';
import type { Model } from './types.ts';

export interface ScriptedReply {
  text: string;
  calls: { name: string; args: unknown }[];
}

/** Plays fixed replies, for the demo. `pauseMs` leaves a person time to read. */
export function scriptedModel(replies: ScriptedReply[], pauseMs: number): Model {
  let played = 0;
  return {
    name: 'scripted replies',
    contextWindow: undefined,
    async reply({ signal, onText }) {
      const reply = replies[played++];
      if (!reply) throw new ServiceError('The scripted replies have run out. `belay doctor` checks the set-up.');
      await sleep(pauseMs, null, { signal });
      onText(reply.text);
      const calls = reply.calls.map(({ name, args }, index) => ({
        id: `call_${played}_${index}`,
        name,
        arguments: JSON.stringify(args),
      }));
      return { text: reply.text, calls, usage: { input: 0, cached: 0, output: 0, cost: 0 } };
    },
  };
}
