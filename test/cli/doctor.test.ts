import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import http from 'node:http';
import net from 'node:net';
import path from 'node:path';
import tls from 'node:tls';
import { expect, onTestFinished, test } from 'vitest';
import { needs } from '../support/programs.ts';
import { buggyAdder, makeProject, scriptedModel } from '../support/project.ts';
import { call } from '../support/scripted-server.js';
import { tempDir } from '../support/temp.ts';

test('finds a sound set-up ready, without a request or a change', async (context) => {
  needs(context, 'bwrap');
  const model = await scriptedModel([call('ping')]);
  const project = makeProject(buggyAdder);
  const before = project.fingerprint();
  const { exitCode, stdout } = await project.belay(['doctor'], { env: model.env });
  expect(stdout).toMatch(/✓ git.*confinement +bubblewrap.*✓ model +scripted.*✓ checks +npm test.*is ready/s);
  expect(stdout).not.toContain(model.env.OPENAI_API_KEY);
  expect([exitCode, model.requests, project.fingerprint()]).toEqual([0, [], before]);
});

test('gives a remedy for each thing that is missing', async () => {
  const project = makeProject({}, { git: false });
  const bare = await project.belay(['doctor'], { env: { PATH: tempDir() } });
  expect(bare.exitCode).toBe(1);
  expect(bare.stdout).toMatch(/✗ git +Not installed.*Install git.*✗ model +No model is set.*BELAY_MODEL/s);
  if (process.platform === 'linux') expect(bare.stdout).toMatch(/✗ confinement.*install bubblewrap.*unconfined/s);

  project.write({ '.agentrc': '{ "deny": ["netwrok"] }' });
  const { stdout } = await project.belay(['doctor']);
  expect(stdout).toMatch(/✗ settings .*Did you mean "network".*! checks +No tests were found.*--check/s);
});

async function listening(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close());
  return server.address().port;
}

function join(socket, port) {
  const upstream = net.connect(port, '127.0.0.1').on('error', () => socket.destroy());
  socket
    .on('error', () => upstream.destroy())
    .pipe(upstream)
    .pipe(socket);
}

test('--ping reaches a model over TLS, directly and through a proxy', async (context) => {
  needs(context, 'openssl');
  const dir = tempDir();
  const [key, cert] = [path.join(dir, 'key.pem'), path.join(dir, 'cert.pem')];
  // The second address is loopback too, but does not look it, so it takes the proxy.
  const names = 'subjectAltName=IP:127.0.0.1,IP:::ffff:7f00:1';
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext ${names}`;
  execFileSync('openssl', [...request.split(' '), '-keyout', key, '-out', cert], { stdio: 'ignore' });

  const model = await scriptedModel([call('ping')]);
  const identity = { key: readFileSync(key), cert: readFileSync(cert) };
  const port = await listening(tls.createServer(identity, (socket) => join(socket, new URL(model.url).port)));
  const tunnels = [];
  const proxy = http.createServer().on('connect', ({ url }, socket) => {
    tunnels.push(url);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    join(socket, port);
  });
  const proxied = { https_proxy: `http://127.0.0.1:${await listening(proxy)}`, no_proxy: '', NO_PROXY: '' };

  const project = makeProject();
  const ping = async (host, env) =>
    (await project.belay(['doctor', '--ping', '--model', 'm', '--base-url', `https://${host}:${port}/v1`], { env }))
      .stdout;
  expect(await ping('127.0.0.1', proxied)).toMatch(/✗ model .*NODE_EXTRA_CA_CERTS/);
  expect(await ping('[::ffff:7f00:1]', { ...proxied, NODE_EXTRA_CA_CERTS: cert })).toContain(
    'answered with a tool call',
  );
  expect(tunnels).toEqual([`[::ffff:7f00:1]:${port}`]);
});
