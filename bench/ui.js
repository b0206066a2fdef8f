// How soon the prompt appears, what a key press costs late in a long conversation, and how soon Esc stops work.
// Run: node bench/ui.js
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { cpus, loadavg, tmpdir } from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { call, scriptedServer, shell } from '../test/support/scripted-server.js';
import { keys, startInTerminal } from '../test/support/terminal.js';

const LAUNCHES = 15;
const PRESSES = 300;
const FRAME_END = '\x1b[?2026l';

const launcher = fileURLToPath(new URL('../bin/belay.js', import.meta.url));
const scratch = mkdtempSync(path.join(tmpdir(), 'belay-bench-'));
const cwd = path.join(scratch, 'project');
const env = { PATH: process.env.PATH, HOME: path.join(scratch, 'home'), BELAY_MODEL: 'scripted' };

const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

/** Milliseconds from `since` until the program writes `text`. */
function timeTo(terminal, text, since) {
  return new Promise((resolve) => {
    const listener = terminal.onOutput((data) => {
      if (!data.includes(text)) return;
      listener.dispose();
      resolve(performance.now() - since);
    });
  });
}

function start(args, url) {
  return startInTerminal(process.execPath, args, { cwd, env: { ...env, OPENAI_BASE_URL: url } });
}

async function launch(args, url) {
  const since = performance.now();
  const terminal = start(args, url);
  const elapsed = await timeTo(terminal, '›', since);
  terminal.kill('SIGTERM');
  await terminal.exit();
  return elapsed;
}

/** Bare node and Belay take turns, so that a busy moment slows both. */
async function startUp() {
  const server = await scriptedServer([]);
  const [bare, belay] = [[], []];
  for (let round = 0; round < LAUNCHES; round++) {
    bare.push(await launch(['-e', 'process.stdout.write("›")'], server.url));
    belay.push(await launch([launcher], server.url));
  }
  server.close();
  return [median(bare), median(belay)];
}

/** A conversation of this many real steps, each of which reads a line. */
async function conversationOf(steps) {
  const reads = Array.from({ length: steps - 1 }, (_, step) =>
    call('read', { path: 'lines.txt', offset: step + 1, limit: 1 }),
  );
  const server = await scriptedServer([...reads, 'That was all.']);
  const terminal = start([launcher, 'Read it', '--max-steps', String(steps), '--allow', 'unconfined'], server.url);
  for (let seen = 0; seen < steps; seen = server.requests.length)
    await terminal.until(() => server.requests.length > seen);
  await terminal.until(/That was all[\s\S]*Give a task/);
  server.close();
  return terminal;
}

async function keyPresses() {
  const terminals = [await conversationOf(10), await conversationOf(1000)];
  const times = terminals.map(() => []);
  for (let press = 0; press < PRESSES; press++) {
    for (const [index, terminal] of terminals.entries()) {
      const painted = timeTo(terminal, FRAME_END, performance.now());
      terminal.type(press % 2 ? keys.backspace : 'x');
      times[index].push(await painted);
      await sleep(5);
    }
  }
  for (const terminal of terminals) terminal.kill('SIGTERM');
  await Promise.all(terminals.map((terminal) => terminal.exit()));
  return times.map(median);
}

/** From Esc, during a command, until the screen says that the task has stopped. */
async function interruption() {
  const server = await scriptedServer([shell('echo asleep; sleep 60')]);
  const terminal = start([launcher, 'Sleep', '--allow', 'unconfined'], server.url);
  await terminal.until('│ asleep');
  const stopped = timeTo(terminal, 'Interrupted.', performance.now());
  terminal.type(keys.escape);
  const elapsed = await stopped;
  terminal.kill('SIGTERM');
  await terminal.exit();
  server.close();
  return elapsed;
}

mkdirSync(cwd);
writeFileSync(path.join(cwd, 'lines.txt'), Array.from({ length: 1000 }, (_, line) => `line ${line}\n`).join(''));
execFileSync('git', ['init', '--quiet'], { cwd, env });
try {
  console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0].model}, load ${loadavg()[0].toFixed(1)}`);
  const [bare, belay] = await startUp();
  console.log(
    `Prompt: ${belay.toFixed(0)} ms, ${(belay / bare).toFixed(1)} times bare node's ${bare.toFixed(0)} ms (at most 12)`,
  );
  const [early, late] = await keyPresses();
  console.log(`Key press to frame: ${early.toFixed(1)} ms after 10 steps, ${late.toFixed(1)} ms after 1,000`);
  console.log(`Esc stops \`sleep 60\` in ${(await interruption()).toFixed(0)} ms`);
} finally {
  execFileSync('sh', ['-c', 'chmod -R u+rwx "$0"; rm -rf "$0"', scratch], { stdio: 'ignore' });
}
