// Node's own HTTP client under the SDK's stream decoder. The SDK's client needs `fetch`, which is slow to load,
// delays exit, and gives up on a server that is silent for five minutes.
import http, { type IncomingHttpHeaders, type IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import { _iterSSEMessages as decodeEvents } from 'openai/core/streaming';
import { getProxyForUrl } from 'proxy-from-env';
import { codeOf, ServiceError } from '../core/errors.ts';
import { addressOf, type Endpoint, isLoopback } from './endpoint.ts';
import { BrokenStream, Refusal } from './errors.ts';
import { isRecord, parseJson } from './json.ts';

const MAX_REPLY_BYTES = 128 * 2 ** 20;

/** Stands in the stream for `data: [DONE]`, and follows a reply that was not streamed. */
export const END = Symbol('end');

export type ServerEvents = AsyncIterable<object | typeof END>;

export interface Transport {
  post(path: string, body: object, signal: AbortSignal): ServerEvents;
}

export function proxyFor(url: URL): string {
  return isLoopback(url) ? '' : getProxyForUrl(url.href);
}

async function agentFor(url: URL): Promise<http.Agent> {
  const options = { keepAlive: true };
  const proxy = proxyFor(url);
  if (url.protocol === 'http:') {
    return proxy ? new (await import('http-proxy-agent')).HttpProxyAgent(proxy, options) : new http.Agent(options);
  }
  if (proxy) return new (await import('https-proxy-agent')).HttpsProxyAgent(proxy, options);
  return new (await import('node:https')).Agent(options);
}

function waitSecondsOf(headers: IncomingHttpHeaders): number | undefined {
  const after = headers['retry-after'];
  const readings = [
    Number(headers['retry-after-ms']) / 1000,
    Number(after),
    (Date.parse(after ?? '') - Date.now()) / 1000,
  ];
  return readings.find((seconds) => seconds >= 0);
}

async function* bodyOf(response: IncomingMessage): AsyncGenerator<Buffer> {
  let size = 0;
  for await (const chunk of response.iterator({ destroyOnReturn: false })) {
    size += chunk.length;
    if (size > MAX_REPLY_BYTES) {
      throw new ServiceError('The model’s reply passed 128 MB with no end. Limit its output on the server.');
    }
    yield chunk;
  }
}

function eventOf(data: string): object {
  const event = parseJson(data);
  if (!isRecord(event)) throw new BrokenStream('it sent something other than JSON');
  if (event.error || event.object === 'error') throw new Refusal(data);
  return event;
}

async function* eventsOf(response: IncomingMessage, endpoint: Endpoint): ServerEvents {
  const { statusCode = 0, headers } = response;
  const body = bodyOf(response);
  if (statusCode >= 400) throw new Refusal(await text(body), statusCode, waitSecondsOf(headers));
  if (statusCode >= 300) throw new Refusal(`It redirects to ${headers.location}`, statusCode);
  if (headers['content-type']?.includes('text/html')) {
    throw new ServiceError(`${addressOf(endpoint)} answered with a web page. Check the base URL: most end in /v1.`);
  }
  if (headers['content-type']?.includes('application/json')) {
    yield eventOf(await text(body));
    yield END;
    return;
  }
  // The decoder only iterates over `body`.
  for await (const { data } of decodeEvents({ body } as unknown as Response, new AbortController())) {
    if (data.trim()) yield data.startsWith('[DONE]') ? END : eventOf(data);
  }
}

/** Redirects are not followed, so the key goes to this server alone. */
export function openTransport(endpoint: Endpoint, silenceSeconds: number): Transport {
  let agent: http.Agent | undefined;
  const headers = {
    'content-type': 'application/json',
    'user-agent': 'belay',
    ...(endpoint.key && { authorization: `Bearer ${endpoint.key}` }),
  };
  const silence = `${addressOf(endpoint)} was silent for ${silenceSeconds} s. If it needs longer, raise "modelTimeout".`;

  function send(url: URL, body: string, signal: AbortSignal): Promise<IncomingMessage> {
    return new Promise((resolve, reject) => {
      let response: IncomingMessage | undefined;
      const request = http.request(url, { method: 'POST', agent, headers, signal, timeout: silenceSeconds * 1000 });
      request.on('response', (arrived) => {
        response = arrived;
        resolve(arrived);
      });
      request.on('timeout', () => (response ?? request).destroy(new ServiceError(silence)));
      request.on('error', (error) => {
        // The server closed an idle connection just as it was used again: no cause for a notice.
        const wasStale = !response && request.reusedSocket && codeOf(error) === 'ECONNRESET';
        if (wasStale) resolve(send(url, body, signal));
        else reject(error);
      });
      request.end(body);
    });
  }

  return {
    async *post(path, body, signal) {
      const url = new URL(endpoint.url);
      url.pathname = url.pathname.replace(/\/*$/, path);
      agent ??= await agentFor(url);
      const response = await send(url, JSON.stringify(body), signal);
      try {
        yield* eventsOf(response, endpoint);
      } catch (error) {
        response.destroy();
        throw error;
      } finally {
        // Draining frees the connection for the next step; one that the server leaves open must not delay exit.
        response.socket?.unref();
        response.resume();
      }
    },
  };
}
