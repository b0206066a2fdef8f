// Runs inside a confinement, does what Belay asks over the IPC channel, and ends all its commands when Belay is gone.
import type { Server, Socket } from 'node:net';
import { codeOf, messageOf } from '../../core/errors.ts';
import { joinToPort, listenOn } from '../loopback.ts';
import type { Methods, Reply, Request, RunRequest } from '../protocol.ts';
import { runCommand } from './command.ts';
import * as files from './files.ts';
import { killEverything } from './processes.ts';

const sparesDaemons = process.argv.includes('--spare-daemons');
const running = new Map<number, AbortController>();
const listeners = new Map<number, Server[]>();

function send(reply: Reply, socket?: Socket): void {
  // A failure means that Belay is gone, which `disconnect` deals with.
  process.send?.(reply, socket, {}, () => {});
}

async function listen(port: number): Promise<void> {
  const handOver = (socket: Socket) => send({ type: 'connection', port }, socket);
  const attempts = await Promise.allSettled(['127.0.0.1', '::1'].map((host) => listenOn(host, port, handOver)));
  const servers = attempts.flatMap((attempt) => (attempt.status === 'fulfilled' ? [attempt.value] : []));
  listeners.set(port, [...(listeners.get(port) ?? []), ...servers]);
}

function unlisten(port: number): void {
  for (const server of listeners.get(port) ?? []) server.close();
  listeners.delete(port);
}

async function answer(id: number, method: keyof Methods, args: unknown[]): Promise<void> {
  const abort = new AbortController();
  const run = (request: RunRequest) => runCommand(id, request, abort.signal, send);
  const methods = { ...files, listen, unlisten, run };
  running.set(id, abort);
  try {
    send({ type: 'result', id, value: await Reflect.apply(methods[method], undefined, args) });
  } catch (error) {
    send({ type: 'error', id, message: messageOf(error), code: codeOf(error) });
  } finally {
    running.delete(id);
  }
}

// A command that stops "node", politely or by name, means its own servers.
process.title = 'belay-sandbox';
for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP', 'SIGUSR1']) process.on(signal, () => {});

process.on('exit', () => killEverything(sparesDaemons));
process.on('disconnect', () => process.exit());
process.on('message', (request: Request, socket) => {
  if (request.type === 'call') void answer(request.id, request.method, request.args);
  else if (request.type === 'abort') running.get(request.id)?.abort();
  else if (socket) joinToPort(socket as Socket, request.port);
});
send({ type: 'ready' });
