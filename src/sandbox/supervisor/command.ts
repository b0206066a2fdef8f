import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync } from 'node:fs';
import { constants } from 'node:os';
import { StringDecoder } from 'node:string_decoder';
import { OutputBuffer } from '../output.ts';
import type { Progress, RunRequest } from '../protocol.ts';
import type { CommandResult } from '../types.ts';
import { openPipe } from './pipe.ts';
import { type Family, MARK, markFor, portWatcher, terminate, track } from './processes.ts';

type Ending = CommandResult['ending'];

const STREAM_MS = 40;
const STREAM_BYTES = 64 * 1024;
/** So many times what is kept is passed on whole, so that a check's first error is in it. A flood beyond is thinned. */
const WHOLE_FACTOR = 8;
const FLOOD_BYTES = 8 * 1024;
const PORT_POLL_MS = 150;

/** Linux refuses a single argument of 128 KiB, so a long command travels in pieces. */
const PIECE_LENGTH = 30_000;
const ENTER = 'cd -- "$1" || exit; shift';
const RUN_PIECES = 'printf -v __command %s "$@"; set --; eval "$__command"';

function bashArguments({ command, cwd }: RunRequest): string[] {
  const pieces = command.match(new RegExp(`.{1,${PIECE_LENGTH}}`, 'gsu')) ?? [];
  return ['-c', `${ENTER}; ${RUN_PIECES}`, 'bash', cwd, ...pieces];
}

/** Passes output on in batches and, once it is a flood, at a bounded rate. */
function throttle(wholeBytes: number, send: (text: string) => void): { add(chunk: Buffer): void; flush(): void } {
  const decoder = new StringDecoder();
  let pending = new OutputBuffer(STREAM_BYTES);
  let timer: NodeJS.Timeout | undefined;
  let seen = 0;
  function flush(): void {
    clearTimeout(timer);
    timer = undefined;
    if (pending.totalBytes > 0) send(decoder.write(pending.bytes()));
    pending = new OutputBuffer(seen <= wholeBytes ? STREAM_BYTES : FLOOD_BYTES);
  }
  function add(chunk: Buffer): void {
    seen += chunk.length;
    if (seen <= wholeBytes && pending.totalBytes + chunk.length > STREAM_BYTES) flush();
    pending.add(chunk);
    timer ??= setTimeout(flush, STREAM_MS);
  }
  return { add, flush };
}

/** Ends the family at its deadline or on abort. The returned function, called once its leader is gone, says which. */
function enforceLimits(family: Family, seconds: number | undefined, signal: AbortSignal): () => Promise<Ending> {
  let ending: Promise<Ending> | undefined;
  function stop(why: Ending): void {
    ending ??= terminate(family).then(() => why);
  }
  const timer = seconds && setTimeout(stop, seconds * 1000, 'timeout');
  signal.addEventListener('abort', () => stop('aborted'));
  return async () => {
    clearTimeout(timer);
    return ending ?? 'exited';
  };
}

export async function runCommand(
  id: number,
  request: RunRequest,
  signal: AbortSignal,
  report: (progress: Progress) => void,
): Promise<CommandResult> {
  const started = performance.now();
  const output = new OutputBuffer(request.keepBytes);
  const live = request.stream
    ? throttle(WHOLE_FACTOR * request.keepBytes, (text) => report({ type: 'output', id, text }))
    : undefined;
  const pipe = openPipe((chunk) => {
    output.add(chunk);
    live?.add(chunk);
  });

  const mark = markFor(id);
  const child = spawn('bash', bashArguments(request), {
    env: { ...request.env, [MARK]: mark },
    stdio: ['ignore', pipe.writeEnd, pipe.writeEnd],
    // A session of its own has no terminal to ask for a password on.
    detached: true,
  });
  closeSync(pipe.writeEnd);
  if (child.pid === undefined) throw (await once(child, 'error'))[0];

  const family = { leader: child.pid, mark };
  track(family);
  const settle = enforceLimits(family, request.timeoutSeconds, signal);
  const newPorts = portWatcher(family);
  const reportPorts = () => {
    for (const port of newPorts()) report({ type: 'listening', id, port });
  };
  const poll = request.watchPorts ? setInterval(reportPorts, PORT_POLL_MS) : undefined;

  const [code, killedBy] = (await once(child, 'exit')) as [number | null, NodeJS.Signals];
  clearInterval(poll);
  const ending = await settle();
  pipe.finish();
  live?.flush();
  return {
    ending,
    exitCode: code ?? 128 + constants.signals[killedBy],
    output: output.text(),
    totalBytes: output.totalBytes,
    seconds: (performance.now() - started) / 1000,
  };
}
