// Stands in for node-llama-cpp. It gives the replies in replies.json beside it, and logs what it is asked.
import { appendFileSync, readFileSync } from 'node:fs';

const replies = JSON.parse(readFileSync(new URL('replies.json', import.meta.url), 'utf8'));
const sequence = {
  contextSize: 32_000,
  compareContextTokens: () => ({ firstDifferentIndex: 0 }),
  tokenMeter: { usedOutputTokens: 0 },
};
const model = { fileInfo: { metadata: {} }, createContext: async () => ({ getSequence: () => sequence }) };

export const getLlama = async () => ({ loadModel: async () => model, createGrammar: async ({ grammar }) => grammar });

export const resolveChatWrapper = () => ({ generateContextState: () => ({ contextText: { tokenize: () => [] } }) });

export class LlamaChat {
  model = model;
  sequence = sequence;
  chatWrapper = resolveChatWrapper();

  async generateResponse([, { text }], { grammar }) {
    appendFileSync(new URL('asked.jsonl', import.meta.url), `${JSON.stringify([text, grammar.split('\n')[0]])}\n`);
    return { response: replies.shift(), metadata: { stopReason: 'eogToken' } };
  }
}
