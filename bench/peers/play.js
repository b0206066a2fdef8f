import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { peerServer } from './server.js';

const SAMPLE_MS = 25;

export function assertOffline() {
  const hasOutsideAddress = Object.values(networkInterfaces())
    .flat()
    .some(({ internal }) => !internal);
  if (hasOutsideAddress) throw new Error('The agents run only in a network namespace that has nothing but loopback.');
}

/** What the agent's processes hold now: their private memory, and each program's mapped files once. */
function megabytesInUse() {
  const files = new Map();
  let kilobytes = 0;
  // In this process namespace, all that came after the benchmark is the agent's.
  for (const pid of readdirSync('/proc').filter((name) => Number(name) > process.pid)) {
    try {
      const [status, program] = [readFileSync(`/proc/${pid}/status`, 'utf8'), readlinkSync(`/proc/${pid}/exe`)];
      const field = (name) => Number(status.match(new RegExp(`${name}:\\s+(\\d+)`))?.[1] ?? 0);
      kilobytes += field('RssAnon') + field('RssShmem');
      files.set(program, Math.max(files.get(program) ?? 0, field('RssFile')));
    } catch {
      // It has ended.
    }
  }
  return [...files.values()].reduce((sum, size) => sum + size, kilobytes) / 1024;
}

/** Runs an agent in a project through these shell commands. With `firstOnly`, it is killed at its first request. */
export async function play(agent, project, commands, options = {}) {
  assertOffline();
  const { task = 'Look through the project.', count = (part) => part.length >> 2, firstOnly, watchMemory } = options;
  const replies = [...commands.map(agent.shell), ...(agent.finish ? [agent.finish] : [])];
  const onRequest = firstOnly ? () => process.kill(-child.pid, 'SIGKILL') : options.onRequest;
  const server = await peerServer(replies, { count, onRequest });
  const { args, env } = agent.setUp({ home: project.home, url: server.url, task });

  let megabytes = 0;
  const sample = () => {
    megabytes = Math.max(megabytes, megabytesInUse());
  };
  const sampler = watchMemory && setInterval(sample, SAMPLE_MS);
  const started = performance.now();
  const child = project.run(process.execPath, args, {
    env: { ...project.env, ...env },
    stdio: ['ignore', 'ignore', 'pipe'],
    detached: true,
    reject: false,
  });
  const { stderr } = await child;
  clearInterval(sampler);
  server.close();

  const steps = server.stepsPlayed();
  if (!server.log.length) throw new Error(`${agent.name} sent no request:\n${stderr}`);
  if (!firstOnly && steps <= commands.length) {
    throw new Error(`${agent.name} stopped after ${steps} of ${commands.length} steps:\n${stderr.slice(-2000)}`);
  }
  return { log: server.log, startMs: server.log[0].arrived - started, megabytes };
}
