// A real model, through a real llama-server and through the embedded engine. docs/models.md has the command.
// It tests the protocol and not the model's wit, so a small model will do.
import { once } from 'node:events';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa } from 'execa';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ContextOverflow } from '../../src/model/errors.ts';
import { openModel } from '../../src/model/open.ts';
import { after, settingsWith, talkTo, user } from '../model/server.ts';
import { tempDir } from '../support/temp.ts';

const { GGUF, THREADS = '2' } = process.env;
if (!GGUF) throw new Error('Set GGUF to a model’s file.');
const WINDOW = 2048;
const question = user('Call the read tool on the file notes.txt.');

async function startServer() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  const flags = `--host 127.0.0.1 --port ${port} -c ${WINDOW} -np 1 -n 200 -t ${THREADS} --poll 0 --temp 0`.split(' ');
  const template = ['--chat-template-file', 'bench/lib/chatml-tools.jinja'];
  const server = execa('llama-server', ['--model', GGUF, ...flags, ...template], { reject: false });
  onTestFinished(() => void server.kill('SIGKILL'));
  const baseUrl = `http://127.0.0.1:${port}/v1`;
  while (!(await fetch(`${baseUrl}/health`).catch(() => undefined))?.ok) {
    const ended = await Promise.race([server, sleep(500)]);
    if (ended) throw new Error(ended.message);
  }
  return { model: 'real', baseUrl };
}

test.each([
  ['llama-server', startServer],
  [
    'the embedded engine',
    () => ({ model: `local/${GGUF}`, contextWindow: WINDOW, local: { threads: Number(THREADS) } }),
  ],
])('%s gives a call, keeps its context, stops when told, and names its window', async (_, start) => {
  vi.stubEnv('XDG_CONFIG_HOME', tempDir());
  const { ask } = talkTo(await openModel(settingsWith({ ...(await start()), reasoningEffort: 'none' })));

  const first = await ask([question]);
  expect(first.calls[0].name).toBe('read');
  expect(JSON.parse(first.calls[0].arguments).path).toContain('notes.txt');

  const history = [question, ...after(first).slice(1)];
  await expect(ask(history, { signal: AbortSignal.timeout(50) })).rejects.toThrow(/timeout/);
  const second = await ask(history);
  expect(second.usage.input).toBeGreaterThan(first.usage.input);
  expect(second.usage.cached).toBeGreaterThan(first.usage.input * 0.9);

  const overflow = await ask([user('one two three '.repeat(WINDOW))]).catch((error) => error);
  expect(overflow).toBeInstanceOf(ContextOverflow);
  expect(overflow.limit).toBe(WINDOW);
});
