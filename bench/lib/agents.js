// Each agent works on a task, leaves its result in the project's files, and says how the run went.
import { networkInterfaces } from 'node:os';
import { confined, putFiles } from './judge.js';
import { launcher } from './project.js';

const eventsIn = (stdout) => stdout.split('\n').flatMap((line) => (line.startsWith('{') ? [JSON.parse(line)] : []));

async function belay(project, task, options, settings = {}) {
  const { model, baseUrl, maxSteps, timeout } = options;
  const config = { ...JSON.parse(options.settings), ...settings };
  putFiles({ root: project.home }, { '.config/belay/config.json': JSON.stringify(config) });
  const flags = ['--json', '--model', model, '--max-steps', maxSteps, '--timeout', timeout];
  const { stdout, stderr } = await project.run(
    process.execPath,
    [launcher, 'run', ...flags, ...(baseUrl ? ['--base-url', baseUrl] : [])],
    { input: task.request, reject: false, env: { ...options.env, ...project.env } },
  );
  const events = eventsIn(stdout);
  const receipt = events.at(-1);
  if (receipt?.type !== 'result') throw new Error(stderr);
  if (receipt.commit) await project.git('read-tree', '--reset', '-u', receipt.commit);
  return {
    events,
    ending: receipt.outcome,
    claimsSuccess: receipt.outcome === 'verified',
    error: receipt.outcome === 'error' ? receipt.reason : undefined,
    calls: events.filter(({ type }) => type === 'tool').map(({ name, ok }) => ({ name, ok })),
    steps: receipt.steps,
    usage: receipt.usage,
  };
}

/** pi calls home by default and confines nothing, so it gets only loopback, and cannot see the tasks. */
async function pi(project, task, { program, folder, model, baseUrl, maxSteps, timeout, settings }) {
  const addresses = Object.values(networkInterfaces()).flat();
  if (!program || !baseUrl || addresses.some(({ internal }) => !internal)) {
    throw new Error('pi needs --program, and a network namespace with only loopback and the server at --base-url.');
  }
  // pi asks for a reply length of its own, which overrides the server's limit.
  // It is not told the window: with a small one it would summarise after every reply.
  const models = [{ id: model, maxTokens: JSON.parse(settings).local?.replyTokens }];
  const bench = { baseUrl, api: 'openai-completions', apiKey: 'none', models };
  putFiles({ root: project.home }, { '.pi/agent/models.json': JSON.stringify({ providers: { bench } }) });
  const command = [program, '--provider', 'bench', '--model', model, '--mode', 'json', '-p', task.request];
  const running = project.run(...confined(project, command, { hide: [folder], hasNetwork: true }), {
    env: { ...project.env, PI_OFFLINE: '1', PI_TELEMETRY: '0' },
    stdin: 'ignore',
    buffer: { stdout: false },
    reject: false,
    timeout: timeout * 1000,
  });

  const events = [];
  for await (const line of running) {
    events.push(...eventsIn(line).filter(({ type }) => type === 'turn_end'));
    const isCutShort = events.length >= maxSteps && events.at(-1).toolResults.length;
    if (isCutShort) running.kill();
  }
  const { exitCode, isTerminated, timedOut, stderr } = await running;
  const last = events.at(-1)?.message;
  if (!last && !timedOut) throw new Error(stderr);
  const total = (key) => events.reduce((sum, { message }) => sum + message.usage[key], 0);
  return {
    events,
    ending: isTerminated ? 'budget' : `exit ${exitCode}`,
    claimsSuccess: exitCode === 0 && !last.errorMessage,
    error: last?.errorMessage,
    calls: events.flatMap(({ toolResults }) => toolResults.map((each) => ({ name: each.toolName, ok: !each.isError }))),
    steps: events.length,
    usage: { input: total('input') + total('cacheRead'), cached: total('cacheRead'), output: total('output') },
  };
}

/** No agent: the task's known solution, to test the task itself. */
async function solution(project, task) {
  putFiles(project, task.solution);
  const usage = { input: 0, cached: 0, output: 0 };
  return { events: [], ending: 'known', claimsSuccess: true, calls: [{ name: 'write', ok: true }], steps: 0, usage };
}

export const agents = {
  belay,
  // Recovery acts on what the checks say, so it is off with them.
  unchecked: (project, task, options) => belay(project, task, options, { checks: [] }),
  pi,
  solution,
};
