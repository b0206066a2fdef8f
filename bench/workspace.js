// How soon a run's first command starts in a large repository, beside `git status`.
// Usage: node bench/workspace.js [folder]   A folder that is given is kept, and used again the next time.
import { existsSync, mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { done, news, scriptedServer, shell } from '../test/support/scripted-server.js';

const TRACKED_FILES = 50_000;
const DEPENDENCY_FILES = 30_000;
const FILES_A_FOLDER = 50;
const ROUNDS = 7;

const launcher = fileURLToPath(new URL('../bin/belay.js', import.meta.url));
const [keptFolder] = process.argv.slice(2);
const base = path.resolve(keptFolder ?? mkdtempSync(path.join(tmpdir(), 'belay-bench-')));
const root = path.join(base, 'project');
const env = { PATH: process.env.PATH, HOME: path.join(base, 'home') };

function git(...args) {
  const settings = ['-c', 'user.name=Bench', '-c', 'user.email=bench@example.com', '-c', 'gc.auto=0'];
  return execa('git', [...settings, ...args], { cwd: root, env, extendEnv: false });
}

function writeFiles(folder, count) {
  for (let number = 0; number < count; number += 1) {
    const dir = path.join(root, folder, `part${Math.floor(number / FILES_A_FOLDER)}`);
    if (number % FILES_A_FOLDER === 0) mkdirSync(dir, { recursive: true });
    writeFileSync(path.join(dir, `file${number}.js`), `export const value = ${number};\n`.repeat(20));
  }
}

async function makeRepository() {
  mkdirSync(env.HOME, { recursive: true });
  writeFiles('src', TRACKED_FILES);
  writeFiles('node_modules', DEPENDENCY_FILES);
  writeFileSync(path.join(root, '.gitignore'), 'node_modules/\n');
  await git('init', '--quiet');
  await git('add', '--all');
  await git('commit', '--quiet', '--message=Start');
  await git('gc', '--quiet');
}

async function timeStatus() {
  const start = Date.now();
  await git('status');
  return Date.now() - start;
}

/** From starting Belay until the scripted model's first command reads the clock. The user has an edit in hand. */
async function timeFirstCommand() {
  writeFileSync(path.join(root, 'src/part0/file0.js'), `export const editedAt = ${Date.now()};\n`);
  const command = 'echo "at $EPOCHREALTIME"; ls node_modules/part0/file0.js && echo >> src/part1/file50.js';
  const server = await scriptedServer([shell(command), done()]);
  const start = Date.now();
  const { all } = await execa(process.execPath, [launcher, 'run', 'Read the clock', '--check', 'true'], {
    cwd: root,
    env: { ...env, BELAY_MODEL: 'scripted', OPENAI_BASE_URL: server.url, OPENAI_API_KEY: 'dummy-key' },
    extendEnv: false,
    reject: false,
    all: true,
  });
  server.close();
  const [, seconds] = server.requests.map(news)[1]?.match(/at (\d+\.\d+)\nnode_modules/) ?? [];
  if (!seconds) throw new Error(`The first command did not run as planned. It needs bash 5.\n${all}`);
  return Math.round(seconds * 1000 - start);
}

function median(times) {
  return times.toSorted((a, b) => a - b)[Math.floor(times.length / 2)];
}

try {
  if (!existsSync(root)) await makeRepository();
  const first = await timeFirstCommand();
  const status = [];
  const later = [];
  for (let round = 0; round < ROUNDS; round += 1) {
    later.push(await timeFirstCommand());
    status.push(await timeStatus());
  }
  console.log(`${cpus().length} × ${cpus()[0].model}, Node ${process.version}, ${(await git('--version')).stdout}`);
  console.log(`git status                  ${median(status)} ms  (${status.join(', ')})`);
  console.log(`first command, first run    ${first} ms`);
  console.log(`first command, later runs   ${median(later)} ms  (${later.join(', ')})`);
  console.log(`later runs / git status     ${(median(later) / median(status)).toFixed(2)}`);
} finally {
  if (!keptFolder) await execa('sh', ['-c', 'chmod -R u+rwx "$0"; rm -rf "$0"', base], { reject: false });
}
