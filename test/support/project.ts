import { execFileSync } from 'node:child_process';
import { lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { onTestFinished } from 'vitest';
import { canConfine } from './programs.ts';
import { news, scriptedServer } from './scripted-server.js';
import { tempDir } from './temp.ts';

export const launcher = fileURLToPath(new URL('../../bin/belay.js', import.meta.url));

/** A project whose one test, "adds", fails until `a - b` in src/add.js becomes `a + b`. */
export const buggyAdder = {
  'package.json': '{"type":"module","scripts":{"test":"node --test"}}\n',
  'src/add.js': 'export const add = (a, b) => a - b;\n',
  'test/add.test.js': `import assert from 'node:assert';
import test from 'node:test';
import { add } from '../src/add.js';

test('adds', () => assert.equal(add(2, 3), 5));
`,
};

/** A scripted server that closes when the test ends. */
export async function scriptedModel(replies) {
  const server = await scriptedServer(replies);
  onTestFinished(server.close);
  return { ...server, env: { BELAY_MODEL: 'scripted', OPENAI_BASE_URL: server.url, OPENAI_API_KEY: 'dummy-key-0123' } };
}

/** A temporary project with a home folder of its own. Its files are committed unless `git` is false. */
export function makeProject(files = {}, { git = true } = {}) {
  const base = tempDir();
  const root = path.join(base, 'project');
  const home = path.join(base, 'home');
  mkdirSync(root);
  mkdirSync(home);

  const project = {
    root,
    home,
    path: (file) => path.join(root, file),
    read: (file) => readFileSync(project.path(file), 'utf8'),
    write(entries) {
      for (const [file, content] of Object.entries(entries)) {
        mkdirSync(path.dirname(project.path(file)), { recursive: true });
        writeFileSync(project.path(file), content);
      }
    },
    git: (...args) =>
      execFileSync('git', ['-c', 'user.name=Test', '-c', 'user.email=test@example.com', ...args], {
        cwd: root,
        env: { ...process.env, HOME: home },
        encoding: 'utf8',
        stdio: 'pipe',
      }).trimEnd(),
    commit(message = 'Change') {
      project.git('add', '-A');
      project.git('commit', '-q', '--allow-empty', '-m', message);
    },

    /** Every byte and mode that is the user's: files, index, config, hooks, and refs other than Belay's. */
    fingerprint: () =>
      Object.fromEntries(
        readdirSync(root, { recursive: true })
          .filter((file) => !/^\.git\/(objects|refs\/belay)(\/|$)/.test(file))
          .map((file) => [file, lstatSync(project.path(file))])
          .filter(([, stats]) => !stats.isDirectory())
          .map(([file, stats]) => {
            const read = stats.isSymbolicLink() ? readlinkSync : readFileSync;
            return [file, `${stats.mode} ${read(project.path(file), 'latin1')}`];
          }),
      ),

    /** Starts the built binary. Awaiting it gives execa's result, whatever the exit code. */
    belay: (args, { env, ...options } = {}) =>
      execa(process.execPath, [launcher, ...args], {
        cwd: root,
        reject: false,
        all: true,
        ...('input' in options ? {} : { stdin: 'ignore' }),
        ...options,
        env: { HOME: home, ...env },
      }),

    /** Runs a command with `--json` against scripted replies. `told[n]` is what the model heard after n replies. */
    async run(replies, args = ['run', 'Do the task'], { env, ...options } = {}) {
      const model = await scriptedModel(replies);
      const flags = ['--json', ...(canConfine ? [] : ['--allow', 'unconfined'])];
      const result = await project.belay([...args, ...flags], { ...options, env: { ...model.env, ...env } });
      const events = result.stdout ? result.stdout.split('\n').map((line) => JSON.parse(line)) : [];
      const { requests } = model;
      const eventsOf = (type) => events.filter((event) => event.type === type);
      const { exitCode, stdout, stderr } = result;
      return { exitCode, stdout, stderr, events, eventsOf, receipt: events.at(-1), requests, told: requests.map(news) };
    },
  };

  project.write(files);
  if (git) {
    project.git('init', '-q', '-b', 'main');
    project.commit('Start');
  }
  return project;
}
