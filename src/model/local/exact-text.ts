import type { LoadedModel } from './llama.ts';

/** A byte-level vocabulary spells printable bytes as themselves, and the others as the characters from 256 on. */
const UNPRINTABLE = [...Array(256).keys()].filter((byte) => byte <= 32 || (byte >= 127 && byte <= 160) || byte === 173);

function bytesOf(token: string): Buffer {
  return Buffer.from([...token].map((char) => UNPRINTABLE[char.charCodeAt(0) - 256] ?? char.charCodeAt(0)));
}

/**
 * For many models llama.cpp tidies its text as if it were prose, and drops the space before `.`, `,`, `!` and `?`. That
 * would turn `cd ..` into `cd..`. It has no switch for this, so their tokens are spelled out here.
 */
export function keepSpaces(model: LoadedModel): void {
  const { model: kind, tokens: vocabulary } = model.fileInfo.metadata.tokenizer?.ggml ?? {};
  if (kind !== 'gpt2' || !vocabulary) return;
  const tidied = model.detokenize.bind(model);
  model.detokenize = (tokens, showsSpecial) => {
    const pieces = tokens.map((token) =>
      model.getTokenAttributes(token).normal
        ? bytesOf(vocabulary[token] ?? '')
        : Buffer.from(tidied([token], showsSpecial)),
    );
    return Buffer.concat(pieces).toString();
  };
}
