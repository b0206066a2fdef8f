// A model hub on loopback. Like the real one, it keeps files on another host.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import http from 'node:http';
import { onTestFinished, vi } from 'vitest';
import { engineDir } from '../../../src/model/local/engine.ts';
import { tempDir } from '../../support/temp.ts';

async function listen(handle) {
  const server = http.createServer(handle);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** `send` may stand in for the sending of a file's bytes. The engine counts as installed: that needs npm's registry. */
export async function serveHub(files, send = (response, bytes) => response.end(bytes)) {
  const [listings, downloads] = [[], []];
  const storage = await listen(({ url, headers }, response) => {
    downloads.push({ name: url.slice(1), headers });
    const from = Number(headers.range?.match(/\d+/)[0] ?? 0);
    const bytes = Buffer.from(files[url.slice(1)]).subarray(from);
    send(response.writeHead(from ? 206 : 200, { 'content-length': bytes.length }), bytes);
  });
  const url = await listen((request, response) => {
    const file = request.url.split('/resolve/main/')[1];
    if (file) return response.writeHead(302, { location: `${storage}/${file}` }).end();
    listings.push(request.headers);
    if (!request.url.startsWith('/api/models/owner/model/tree/main')) return response.writeHead(401).end();
    const entries = Object.entries(files).map(([path, content]) => {
      return { path, size: content.length, lfs: { oid: createHash('sha256').update(content).digest('hex') } };
    });
    response.end(JSON.stringify(entries));
  });

  const env = { HF_ENDPOINT: url, HF_TOKEN: 'dummy-hub-token', XDG_DATA_HOME: tempDir() };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
  mkdirSync(engineDir(), { recursive: true });
  return { env, listings, downloads };
}
