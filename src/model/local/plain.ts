// For a model that calls no tool unless it is made to. It gets a digest in place of the history, and a grammar.
import { prompt } from '../../core/prompts.ts';
import type { SealedCarry } from '../shape-messages.ts';
import type { Digest, Message } from '../types.ts';
import { type Choice, type Form, formsFor, readReply, replyGrammar } from './forms.ts';
import type { Style } from './style.ts';

/** It only gets lost in these. Asked for an edit, it gives the new code as the old. */
const BEYOND_IT = ['edit', 'job', 'plan', 'rollback', 'ask', 'remember', 'recall', 'delegate', 'commit', 'fetch'];
const ENDINGS = ['finish', 'verdict'];
/** With no history, only chance keeps it from giving the same reply again. By the number of misses. */
const TEMPERATURES = [0.2, 0.7, 1];

function choiceOf(forms: Form[], { mustChange, mustFinish }: Digest): Choice {
  const only = forms.filter(({ word }) => (mustChange ? word === 'change' : mustFinish && ENDINGS.includes(word)));
  return only.length ? { forms: only, paths: mustChange } : { forms };
}

export const plain: Style = {
  prompt({ messages, tools: all, digest }) {
    const tools = all.filter(({ name }) => !BEYOND_IT.includes(name));
    const textOf = (role: Message['role']) =>
      messages.flatMap((each) => (each.role === role ? each.text : [])).join('\n\n');
    const now = digest ?? { text: textOf('user'), misses: 0 };
    const forms = formsFor(tools);
    const system = textOf('system')
      .replace(prompt('method'), prompt('local/method'))
      .replace(`\n\n${prompt('unattended')}`, '');
    const manual = prompt('local/forms', { forms: forms.map((form) => form.manual).join('\n\n') });
    return {
      history: [
        { type: 'system', text: `${system}\n\n${manual}` },
        { type: 'user', text: now.text },
      ],
      grammar: replyGrammar(choiceOf(forms, now)),
      temperature: TEMPERATURES[now.misses] ?? 1,
    };
  },
  read: ({ response, metadata }) => ({
    ...readReply(response, metadata.stopReason === 'maxTokens'),
    carry: { wasForced: true },
  }),
};

/**
 * Only this style can hold a whole reply to a call. A model that has never called a tool unless it was forced to stays
 * in it, since it would answer in prose again. No real model has been run through such a change of style.
 */
export function needsForce({ messages, requireCall }: { messages: Message[]; requireCall?: boolean }): boolean {
  const callers = messages.flatMap((message) => (message.role === 'assistant' && message.calls.length ? message : []));
  const wasForced = ({ carry }: { carry?: unknown }) =>
    ((carry as SealedCarry | undefined)?.data as { wasForced?: true } | undefined)?.wasForced;
  return Boolean(requireCall) || (callers.length > 0 && callers.every(wasForced));
}
