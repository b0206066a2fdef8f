import { createRequire } from 'node:module';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import type { ToolCall } from '../../core/events.ts';
import type { LocalSettings } from '../../store/settings/schema.ts';
import type { Listener, RawReply, Tokens } from '../protocol.ts';
import { shapeMessages } from '../shape-messages.ts';
import type { Digest, Message, ToolSpec } from '../types.ts';
import { keepSpaces } from './exact-text.ts';
import type { Chat, Library, Llama } from './llama.ts';
import { native } from './native.ts';
import { needsForce, plain } from './plain.ts';

export interface Setup extends LocalSettings {
  engineDir: string;
  weights: string;
  contextWindow: number | undefined;
  thinks: boolean;
}

export interface Question {
  messages: Message[];
  tools: ToolSpec[];
  requireCall?: boolean;
  /** One is made only when it is wanted, since that waits for the checks. */
  hasDigest: boolean;
  digest?: Digest;
  /** Whose carried replies are this model's own. */
  author: string;
}

/** No reply means that the prompt leaves no room for one. */
export interface Answer {
  window: number;
  wantsDigest?: true;
  reply?: RawReply & { tokens: Tokens };
}

/** Room for Belay's working budget and a reply. A larger window would only take memory. */
const LARGEST_WINDOW = 49_152;
const LONGEST_REPLY = 8192;
const SHORTEST_REPLY = 256;
/** For the marks that the engine puts around calls and thoughts. */
const MARGIN = 128;

interface Loaded {
  llama: Llama;
  chat: Chat;
  /** The engine can offer it tools in the format that it was trained on. */
  knowsTools: boolean;
  setup: Setup;
}

async function importEngine(dir: string): Promise<Library> {
  try {
    return await import(pathToFileURL(createRequire(path.join(dir, 'package.json')).resolve('node-llama-cpp')).href);
  } catch {
    throw new Error(`its engine is damaged: remove ${dir}, and run \`belay pull\` for the model again`);
  }
}

export async function load(setup: Setup): Promise<Loaded> {
  const { engineDir, weights, contextWindow, threads, gpu, thinks } = setup;
  const { getLlama, resolveChatWrapper, LlamaChat } = await importEngine(engineDir);
  // Left to itself, the engine would download and compile llama.cpp where no build fits.
  const llama = await getLlama({ build: 'never', gpu: gpu === false ? false : 'auto', maxThreads: threads });
  const model = await llama.loadModel({ modelPath: weights });
  keepSpaces(model);
  const context = await model.createContext({ contextSize: contextWindow ?? { max: LARGEST_WINDOW }, threads });

  // To drop earlier thoughts would change the prompt's middle, and all that follows would be evaluated again.
  const kept = { keepOnlyLastThought: false };
  const customWrapperSettings = {
    qwen: { ...kept, thoughts: thinks ? 'auto' : 'discourage' },
    gemma4: { ...kept, reasoning: thinks },
    jinjaTemplate: { ...kept, reasoning: thinks },
    harmony: kept,
    deepSeek: kept,
  };
  const chatWrapper = resolveChatWrapper(model, { customWrapperSettings });
  const chat = new LlamaChat({ contextSequence: context.getSequence(), chatWrapper });
  // Where the engine finds no call format in a template, it makes one up, and a small model then calls nothing.
  const knowsTools =
    /\btools\b/.test(model.fileInfo.metadata.tokenizer?.chat_template ?? '') &&
    chatWrapper.usingJinjaFunctionCallTemplate !== false;
  return { llama, chat, knowsTools, setup };
}

/** One sequence serves every step, so only the tokens that differ from the last prompt and reply are evaluated. */
export async function answer(
  { llama, chat, knowsTools, setup }: Loaded,
  { messages, tools, requireCall, hasDigest, digest, author }: Question,
  signal: AbortSignal,
  { onText, onThinking }: Listener,
): Promise<Answer> {
  const { sequence, chatWrapper, model } = chat;
  const window = sequence.contextSize;
  const style = knowsTools && !needsForce({ messages, requireCall }) ? native : plain;
  if (style === plain && hasDigest && !digest) return { window, wantsDigest: true };
  const shape = { carryFrom: author, alternates: style === native, hasSystemRole: true };
  const shaped = shapeMessages(messages, tools, shape).messages;
  const { history, functions, grammar, temperature } = style.prompt({ messages: shaped, tools, digest });
  if (history.at(-1)?.type !== 'model') history.push({ type: 'model', response: [] });

  const { contextText } = chatWrapper.generateContextState({ chatHistory: history, availableFunctions: functions });
  const prompt = contextText.tokenize(model.tokenizer);
  // The engine would make room by silently dropping the start of the conversation. Belay folds it instead.
  const room = window - prompt.length - MARGIN;
  if (room < SHORTEST_REPLY) return { window };

  const maxTokens = Math.min(room, setup.replyTokens ?? LONGEST_REPLY);
  const cached = sequence.compareContextTokens(prompt).firstDifferentIndex;
  const outputBefore = sequence.tokenMeter.usedOutputTokens;
  const begun: ToolCall[] = [];
  const generated = await chat.generateResponse(history, {
    ...(grammar ? { grammar: await llama.createGrammar({ grammar }) } : { functions, onTextChunk: onText }),
    onResponseChunk({ segmentType, text }: { segmentType?: string; text: string }) {
      if (segmentType === 'thought' && text) onThinking?.(text);
    },
    onFunctionCallParamsChunk(chunk: { callIndex: number; functionName: string; paramsChunk: string }) {
      const soFar = begun[chunk.callIndex]?.arguments ?? '';
      begun[chunk.callIndex] = { id: '', name: chunk.functionName, arguments: soFar + chunk.paramsChunk };
    },
    signal,
    maxTokens,
    budgets: { thoughtTokens: Math.floor(maxTokens / 2), includeCurrentResponse: false },
    contextShift: { size: 1 },
    temperature,
    topK: 20,
    // An edit has to repeat the file's text exactly.
    repeatPenalty: false,
  });

  const reply = style.read(generated);
  // A call that was cut off is passed on as it is, so that the model hears why it did not run.
  const calls = [...reply.calls, ...begun.slice(reply.calls.length)];
  const tokens = { input: prompt.length, cached, output: sequence.tokenMeter.usedOutputTokens - outputBefore };
  return { window, reply: { ...reply, calls, tokens, cutOff: generated.metadata.stopReason === 'maxTokens' } };
}
