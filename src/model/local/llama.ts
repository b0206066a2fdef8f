// The part of node-llama-cpp's API that Belay uses. Its own types are not there when Belay is built.

export interface FunctionCall {
  type: 'functionCall';
  name: string;
  params: unknown;
  result: string;
  /** The call as the model wrote it. */
  rawCall?: unknown;
  startsNewChunk: boolean;
}

/** Text, or a stretch of thought. */
export type Piece = string | { type: 'segment' };

export type HistoryItem =
  { type: 'system' | 'user'; text: string } | { type: 'model'; response: (Piece | FunctionCall)[] };

export type Functions = Record<string, { description: string; params: unknown }>;

export interface Generated {
  response: string;
  fullResponse: Piece[];
  functionCalls?: { functionName: string; params: unknown; raw: unknown }[];
  metadata: { stopReason: string };
}

export interface Sequence {
  contextSize: number;
  compareContextTokens(tokens: number[]): { firstDifferentIndex: number };
  tokenMeter: { usedOutputTokens: number };
}

export interface LoadedModel {
  tokenizer: unknown;
  fileInfo: { metadata: { tokenizer?: { chat_template?: string; ggml?: { model: string; tokens: string[] } } } };
  detokenize(tokens: number[], showsSpecial?: boolean): string;
  getTokenAttributes(token: number): { normal: boolean };
  createContext(options: object): Promise<{ getSequence(): Sequence }>;
}

export interface Llama {
  loadModel(options: object): Promise<LoadedModel>;
  createGrammar(options: { grammar: string }): Promise<unknown>;
}

export interface Chat {
  model: LoadedModel;
  sequence: Sequence;
  chatWrapper: {
    generateContextState(options: { chatHistory: HistoryItem[]; availableFunctions?: Functions }): {
      contextText: { tokenize(tokenizer: unknown): number[] };
    };
  };
  generateResponse(history: HistoryItem[], options: object): Promise<Generated>;
}

export interface Library {
  getLlama(options: object): Promise<Llama>;
  resolveChatWrapper(model: LoadedModel, options: object): { usingJinjaFunctionCallTemplate?: boolean };
  LlamaChat: new (options: { contextSequence: Sequence; chatWrapper: unknown }) => Chat;
}
