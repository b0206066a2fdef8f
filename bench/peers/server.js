// The one scripted server for every agent. It speaks Chat Completions and Responses, and keeps the times.
import { once } from 'node:events';
import http from 'node:http';
import { text } from 'node:stream/consumers';
import { WINDOW } from './agents.js';

const SUMMARY = 'The steps so far printed parts of a file. Go on.';

function chatEvents(reply, id, input) {
  const call = reply.name && { name: reply.name, arguments: JSON.stringify(reply.args) };
  const delta = call ? { tool_calls: [{ index: 0, id, type: 'function', function: call }] } : { content: reply };
  return [
    { choices: [{ index: 0, delta: { role: 'assistant', ...delta }, finish_reason: null }] },
    { choices: [{ index: 0, delta: {}, finish_reason: call ? 'tool_calls' : 'stop' }] },
    { choices: [], usage: { prompt_tokens: input, completion_tokens: 20, total_tokens: input + 20 } },
    '[DONE]',
  ];
}

function responsesEvents(reply, id, input) {
  const item = reply.name
    ? { type: 'function_call', call_id: id, name: reply.name, arguments: JSON.stringify(reply.args) }
    : { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: reply }] };
  const usage = { input_tokens: input, output_tokens: 20, total_tokens: input + 20 };
  return [
    { type: 'response.created', response: { id } },
    { type: 'response.output_item.done', item },
    { type: 'response.completed', response: { id, usage } },
  ];
}

/** A request in the order that a provider caches it. */
function partsOf({ instructions, tools, input, messages }) {
  return [tools, instructions, ...(input ?? messages)].filter(Boolean).map((part) => JSON.stringify(part));
}

/** Both peers shrink a full window by asking the model for a summary. */
function asksForSummary({ tools }, parts) {
  return !tools?.length || parts.at(-1).includes('CONTEXT CHECKPOINT COMPACTION');
}

/**
 * Plays `replies`, and ends with plain text. Each entry of `log` has when the request arrived and was answered, its
 * tokens by `count`, and how many of them repeat the start of the request before.
 */
export async function peerServer(replies, { count, onRequest }) {
  const log = [];
  let previous = [];
  let step = 0;
  const server = http.createServer(async (incoming, response) => {
    const body = await text(incoming).catch(() => '');
    if (!body) return void response.writeHead(404).end();
    const arrived = performance.now();
    const request = JSON.parse(body);
    const parts = partsOf(request);
    const tokensOf = (some) => some.reduce((sum, part) => sum + count(part), 0);
    const tokens = tokensOf(parts);
    onRequest?.(body);
    if (tokens > WINDOW) {
      const message = `Your input exceeds the context window of this model: ${tokens} > ${WINDOW} tokens.`;
      return void response.writeHead(400).end(JSON.stringify({ error: { message, code: 'context_length_exceeded' } }));
    }

    const firstNew = parts.findIndex((part, index) => part !== previous[index]);
    const cached = tokensOf(firstNew === -1 ? parts : parts.slice(0, firstNew));
    previous = parts;
    const reply = asksForSummary(request, parts) ? SUMMARY : (replies[step++] ?? 'Done.');
    const events = (request.input ? responsesEvents : chatEvents)(reply, `call_${log.length}`, tokens);
    const frame = (event) => `data: ${typeof event === 'string' ? event : JSON.stringify(event)}\n\n`;
    log.push({ arrived, answered: performance.now(), tokens, cached });
    response.writeHead(200, { 'content-type': 'text/event-stream' }).end(events.map(frame).join(''));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    log,
    stepsPlayed: () => step,
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}
