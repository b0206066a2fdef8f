// A Chat Completions server on loopback that plays scripted replies. Tests and benchmarks share it.
import { once } from 'node:events';
import http from 'node:http';
import { json } from 'node:stream/consumers';

export const call = (name, args = {}) => ({ name, args });
export const edit = (path, old, replacement) => call('edit', { path, old, new: replacement });
export const write = (path, content) => call('write', { path, content });
export const shell = (command, options) => call('shell', { command, ...options });
export const done = (summary = 'Done.') => call('finish', { status: 'done', summary });

function chunksOf(reply, step) {
  const calls = typeof reply === 'string' ? [] : [reply].flat();
  const toolCalls = calls.map(({ name, args }, index) => ({
    index,
    id: `call_${step}_${index}`,
    type: 'function',
    function: { name, arguments: typeof args === 'string' ? args : JSON.stringify(args) },
  }));
  const delta = calls.length ? { role: 'assistant', tool_calls: toolCalls } : { role: 'assistant', content: reply };
  return [
    { choices: [{ index: 0, delta, finish_reason: null }] },
    { choices: [{ index: 0, delta: {}, finish_reason: calls.length ? 'tool_calls' : 'stop' }] },
  ];
}

/**
 * A reply is a call, a list of calls, or text. It may also be a function of the request and the HTTP response that
 * returns one of those, or nothing if it answers by itself. The last reply repeats.
 */
export async function scriptedServer(replies) {
  const requests = [];
  const server = http.createServer(async (incoming, response) => {
    const request = await json(incoming).catch(() => undefined);
    if (!request) return;
    const step = requests.push(request);
    const scripted = replies[Math.min(step, replies.length) - 1];
    const reply = typeof scripted === 'function' ? await scripted(request, response) : scripted;
    if (reply === undefined) return;
    const tokens = (value) => Math.ceil(JSON.stringify(value).length / 4);
    const usage = { prompt_tokens: tokens(request), completion_tokens: tokens(reply) };
    const chunks = [...chunksOf(reply, step), { choices: [], usage }];
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.end(`${chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join('')}data: [DONE]\n\n`);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    requests,
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}

/** What Belay has told the model since the model last spoke. */
export function news({ messages }) {
  const lastReply = messages.findLastIndex((message) => message.role === 'assistant');
  return messages
    .slice(lastReply + 1)
    .filter((message) => message.role !== 'system')
    .map((message) => message.content)
    .join('\n');
}
