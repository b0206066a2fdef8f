import { onTestFinished } from 'vitest';
import { canConfine } from './programs.ts';
import { launcher, makeProject, scriptedModel } from './project.ts';
import { startInTerminal } from './terminal.js';

export const IDLE = 'Give a task';

/** A project whose one check passes once greeting.txt says "hello". It is far quicker than a test runner. */
export function greeter(files = {}) {
  return makeProject({ '.agentrc': '{"checks":["grep -q hello greeting.txt"]}', 'greeting.txt': 'helo\n', ...files });
}

/** Starts a program in a terminal emulator, in the project. */
export function inTerminal(project, program, args, { env, ...size } = {}) {
  const terminal = startInTerminal(program, args, {
    cwd: project.root,
    env: { ...process.env, CI: 'false', HOME: project.home, ...env },
    ...size,
  });
  onTestFinished(async () => {
    terminal.kill('SIGTERM');
    await terminal.exit();
  });
  return terminal;
}

/** Starts a conversation with scripted replies. */
export async function startChat(project, replies, { args = [], env, ...size } = {}) {
  const model = await scriptedModel(replies);
  const flags = canConfine ? [] : ['--allow', 'unconfined'];
  const terminal = inTerminal(project, process.execPath, [launcher, ...args, ...flags], {
    env: { ...model.env, ...env },
    ...size,
  });
  await terminal.until('› ');
  return { terminal, model };
}

/** Sends a line once the question is ready for it. */
export async function answer(terminal, question, line) {
  await terminal.until(question);
  await terminal.until(/^❯ +\d/m);
  terminal.enter(line);
}

export function deferred() {
  const settlers = {};
  const promise = new Promise((resolve) => Object.assign(settlers, { resolve }));
  return { promise, ...settlers };
}

/** A reply that the test writes piece by piece. */
export function streamedReply() {
  const { promise: begun, resolve: begin } = deferred();
  const send = async (delta, reason = null) =>
    (await begun).write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason: reason }] })}\n\n`);
  return {
    reply: (_, response) => begin(response.writeHead(200, { 'content-type': 'text/event-stream' })),
    write: (content) => send({ content }),
    async end() {
      await send({}, 'stop');
      (await begun).end('data: [DONE]\n\n');
    },
  };
}
