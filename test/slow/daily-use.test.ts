// The conversation on a terminal: checks that end behind it, going back, and the commands that say how things stand.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { answer, deferred, greeter, IDLE, startChat, streamedReply } from '../support/chat.ts';
import { call, done, edit, news, shell, write } from '../support/scripted-server.js';
import { tempDir } from '../support/temp.ts';
import { keys } from '../support/terminal.js';
import { runShell } from '../tui/support.ts';

const mend = edit('greeting.txt', 'helo', 'hello');
const EARLY = 'What should become of it?';
const configOf = (project) => path.join(project.home, '.config/belay/config.json');

function configure(project, settings) {
  mkdirSync(path.dirname(configOf(project)), { recursive: true });
  writeFileSync(configOf(project), JSON.stringify(settings));
}

/** A project whose check waits until the test releases it. */
function heldGreeter(settings = {}, files = {}) {
  const gate = tempDir();
  const command = `until [ -e ${gate}/open ]; do sleep 0.1; done; grep -q hello greeting.txt`;
  const project = greeter({ '.agentrc': JSON.stringify({ checks: [{ command, when: 'gate' }] }), ...files });
  configure(project, { sandbox: { read: [gate] }, ...settings });
  return { project, release: () => writeFileSync(path.join(gate, 'open'), '') };
}

test('the diff and the choices come before the verdict, and "apply" waits for it', async () => {
  const { project, release } = heldGreeter();
  const { terminal } = await startChat(project, [[mend, done()]], { args: ['Mend it'], rows: 40 });
  await terminal.until(/greeting.txt {2}\+1 -1[\s\S]*1\/3 before the change[\s\S]*What should become of it/);
  await answer(terminal, EARLY, '');
  await terminal.until('applies once verified');
  expect([project.read('greeting.txt'), terminal.text().includes('✓ verified')]).toEqual(['helo\n', false]);
  release();
  await terminal.until(/✓ verified[\s\S]*Applied greeting.txt/);
  expect(terminal.text().match(/greeting.txt {2}\+1 -1/g)).toHaveLength(1);
});

test('commits are shown before an early choice, which does not settle what becomes of ignored files', async () => {
  const { project, release } = heldGreeter({}, { '.gitignore': 'local.ini\n' });
  project.write({ '../home/.gitconfig': '[user]\nname = Test\nemail = test@example.com\n' });
  const commit = shell('git switch -qc mend && git commit -qam "Mend the greeting" && echo a=1 > local.ini');
  const { terminal } = await startChat(project, [[mend, commit, done('It is mended.')]], { args: ['Mend'], rows: 50 });
  await terminal.until(/It is mended\.[\s\S]*Makes the branch mend[\s\S]*Mend the greeting[\s\S]*What should become/);
  expect(terminal.screen()).not.toMatch(/Apply and commit|Esc interrupts/);
  await answer(terminal, EARLY, 'y');
  await terminal.until('applies once verified');
  release();
  await answer(terminal, 'Apply, with local.ini', 'y');
  await terminal.until('Applied');
  expect([project.read('local.ini'), project.git('branch', '--show-current')]).toEqual(['a=1\n', 'mend']);
  expect(terminal.text().match(/It is mended/g)).toHaveLength(1);
});

test('a switch of branch shows no diff, one answer is one line, and an answer names what it left out', async () => {
  const project = greeter({ '.gitignore': 'dist/\n' });
  project.git('switch', '-qc', 'other');
  project.write({ 'theirs.txt': 'from the other branch\n' });
  project.git('add', '.');
  project.git('commit', '-qm', 'Theirs');
  project.git('switch', '-q', '-');
  const needs = ['network:one.test', 'network:two.test'];
  const replies = [shell('mkdir dist; touch dist/a', { needs }), 'Looked.', shell('git switch -q other'), done()];
  const { terminal } = await startChat(project, replies, { args: ['Look'], columns: 120, rows: 50 });
  await terminal.until('It asks to reach one.test, two.test, and');
  await answer(terminal, 'Allow it?', 'y');
  await terminal.until(/Looked\.[\s\S]*Left out: dist\/[\s\S]*Give a task/);
  terminal.enter('Switch');
  await terminal.until('Switches to other');
  expect(terminal.text().match(/Allowed once/g)).toHaveLength(1);
  expect(terminal.text()).not.toContain('from the other branch');
});

test('Ctrl-C at the early choice stops the checks, and /prove takes them up again with no request', async () => {
  const { project, release } = heldGreeter();
  const { terminal, model } = await startChat(project, [[mend, done()]], { args: ['Mend it'] });
  await terminal.until(EARLY);
  terminal.type(keys.ctrl('c'));
  await terminal.until(/Interrupted.*\/prove/);
  release();
  terminal.enter('/prove');
  await terminal.until(/✓ verified[\s\S]*Apply 1 file/);
  expect(model.requests).toHaveLength(1);
});

test('the next task starts while the checks run, and what was said meanwhile stops auto-apply', async () => {
  const { project, release } = heldGreeter({ autoApply: true });
  const { terminal, model } = await startChat(project, [[mend, done()], 'It was a typo.'], { args: ['Mend it'] });
  await terminal.until('The checks go on');
  terminal.enter('Wait, why?');
  await terminal.until(/It was a typo\.[\s\S]*Checking task 1[\s\S]*no verdict yet/);
  release();
  await answer(terminal, 'Apply 1 file to your checkout?', 'no');
  expect(terminal.text()).toMatch(/the verdict on task 1[\s\S]*✓ verified \(red-to-green\)/);
  expect([project.read('greeting.txt'), model.requests.length]).toEqual(['helo\n', 2]);
  await terminal.until(IDLE);
  terminal.enter('/quit');
  await terminal.exit();
  expect((await project.belay(['runs'])).stdout).toMatch(/ verified +1 file, not applied/);
});

test('a change that was applied early and then fails is reported to the user and to the model', async () => {
  const { project, release } = heldGreeter({}, { 'greeting.txt': 'hello\n' });
  const replies = [[edit('greeting.txt', 'hello', 'bye'), done()], 'So it does.'];
  const { terminal, model } = await startChat(project, replies, { args: ['Say bye'] });
  await answer(terminal, EARLY, 'now');
  await terminal.until('not proved. /undo');
  expect(project.read('greeting.txt')).toBe('bye\n');
  release();
  await terminal.until(/✗ failed[\s\S]*in your files already/);
  terminal.enter('Does it fail?');
  await terminal.until('So it does.');
  expect(news(model.requests[1])).toMatch(/earlier change have now ended, and it is failed/);
});

test('a later change is judged after the earlier one, and a review that did not run is never skipped', async () => {
  const { project, release } = heldGreeter({ review: true });
  const replies = [
    [mend, done()],
    [write('name.txt', 'Bo\n'), done()],
  ];
  const { terminal } = await startChat(project, replies, { args: ['Mend it'], rows: 60 });
  await answer(terminal, EARLY, 'Add a name');
  await terminal.until(/Waiting for the earlier checks[\s\S]*What should become of it/);
  await sleep(600);
  await runShell(terminal, 'echo meanwhile');
  await terminal.until(/\n {2}meanwhile/);
  release();
  await terminal.until(/verdict on task 1[\s\S]*has not run[\s\S]*verdict on task 2[\s\S]*has not run[\s\S]*Apply 2/);
  expect(terminal.text()).not.toContain('✓ verified');
});

test('a question and a change to prose start no test', async () => {
  const files = { '.agentrc': '{"checks": ["node --test"]}', 'README.md': 'Helo\n' };
  const replies = [call('read', { path: 'greeting.txt' }), 'A greeting.', edit('README.md', 'Helo', 'Hello'), done()];
  const { terminal } = await startChat(greeter(files), replies, { args: ['What is it?'] });
  await terminal.until(/A greeting\.[\s\S]*Give a task/);
  terminal.enter('Mend the README');
  await terminal.until('Apply 1 file');
  expect(terminal.raw).not.toMatch(/Checking: |running|Before this task/);
});

test('undo, redo and rewinding take the files and the model’s memory back, for a resumed run too', async () => {
  const project = greeter();
  const replies = [[mend, done()], [shell('echo Bo > name.txt'), done()], 'Hello.'];
  const { terminal, model } = await startChat(project, replies, { args: ['Mend it'], rows: 50 });
  await answer(terminal, 'Apply 1 file', 'Add SECOND');
  await terminal.until(/• shell .*\n +name.txt {2}\+1 new\n +1 \+ Bo/);
  await answer(terminal, 'Apply 2 files', 'apply');
  await terminal.until('Applied');
  terminal.enter('/undo');
  await terminal.until('› /undo');
  terminal.enter('/redo');
  await terminal.until('name.txt again');
  expect(project.read('name.txt')).toBe('Bo\n');

  terminal.enter('/rewind');
  await answer(terminal, 'Go back to where?', 'second');
  await answer(terminal, 'You have applied 1 change', 'undo');
  await terminal.until(/verified · 1 file not applied[\s\S]*› Add SECOND$/);
  expect(project.git('status', '--short')).toBe('');
  terminal.type(keys.ctrl('u'));
  terminal.enter('Say THIRD');
  await terminal.until(/Hello\.[\s\S]*Give a task/);
  terminal.enter('/quit');
  await terminal.exit();
  const resumed = await project.run(['Yes.', done()], ['resume', 'Still there?']);
  for (const request of [model.requests[2], resumed.requests[0]]) {
    const history = JSON.stringify(request.messages.slice(1));
    expect(history).toMatch(/Mend it.*Say THIRD/);
    expect(history).not.toMatch(/SECOND|name\.txt/);
  }
});

test('the model hears a command’s output redacted, and its own stopped reply; an error hands lines back', async () => {
  const project = greeter({ '.gitignore': '.env\n', '.env': 'DB_PASSWORD=made-up-4f9c2a7e1b\n' });
  const [stopped, failing] = [streamedReply(), deferred()];
  const refuse = (_, response) => failing.promise.then(() => void response.writeHead(401).end('{}'));
  const { terminal, model } = await startChat(project, [stopped.reply, refuse]);
  await runShell(terminal, 'cat .env greeting.txt');
  await terminal.until('helo');
  terminal.enter('Options?');
  await stopped.write('One is a queue');
  await terminal.until('One is a queue');
  terminal.type(keys.escape);
  await terminal.until('Interrupted');
  terminal.enter('Take it');
  await terminal.until(() => model.requests.length === 2);
  terminal.enter('and hurry');
  await terminal.until('waiting: and hurry');
  failing.resolve();
  await terminal.until(/✗ error[\s\S]*› and hurry$/);

  expect(news(model.requests[0])).toMatch(/\(exit 0\).*\nDB_PASSWORD=\[belay:redacted\]\nhelo/);
  expect(model.requests[1].messages.at(-2)).toMatchObject({ role: 'assistant', content: 'One is a queue' });
  expect(model.requests).toHaveLength(2);
});

test('/permissions, /compact, /status and /mcp say how things stand, and "once" grants nothing more', async () => {
  const project = greeter({ 'AGENTS.md': 'Be brief.', 'long.txt': 'many words\n'.repeat(2000) });
  configure(project, { deny: ['git push *'], mcpServers: { broken: { command: 'false' } } });
  const secrets = shell('true', { needs: ['secrets'] });
  const replies = [[secrets, call('read', { path: 'long.txt' })], secrets, 'Done.', secrets, 'Refused.'];
  const { terminal, model } = await startChat(project, replies, { args: ['Look'], rows: 40 });
  await answer(terminal, 'Allow it?', 'y');
  await terminal.until(/Allowed once: true[\s\S]*approval is needed/);
  await answer(terminal, 'Allow it?', 'always');
  await terminal.until(/Done\.[\s\S]*Give a task/);
  terminal.enter('/permissions');
  await terminal.until(/For now +secrets[\s\S]*Never +git push \*/);
  terminal.enter('/permissions revoke secrets');
  await terminal.until('is taken back');
  terminal.enter('/compact');
  await terminal.until('The context went from');
  terminal.enter('Again');
  await answer(terminal, 'Allow it?', 'no');
  await terminal.until(/Refused\.[\s\S]*Give a task/);
  expect(JSON.stringify(model.requests[3])).not.toContain('many words');
  terminal.enter('/status');
  await terminal.until(/Run +\w+, 2 tasks[\s\S]*Rules +AGENTS.md/);
  terminal.enter('/mcp');
  await terminal.until(/broken +✗/);
});

test('/model offers the server’s models and their efforts, and the next request uses the choice', async () => {
  const requests = [];
  const server = http.createServer(async (request, response) => {
    if (request.method === 'GET')
      return response.end('{"data": [{"id": "small"}, {"id": "large-2"}, {"id": "large"}]}');
    requests.push(JSON.parse(Buffer.concat(await request.toArray())));
    response.setHeader('content-type', 'application/json');
    response.end('{"choices": [{"message": {"content": "Hi."}, "finish_reason": "stop"}]}');
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void server.close().closeAllConnections());
  const project = greeter();
  const env = { OPENAI_BASE_URL: `http://127.0.0.1:${server.address().port}/v1` };
  const { terminal } = await startChat(project, [], { env });
  terminal.enter('/model');
  await answer(terminal, 'large-2', '/cost');
  await terminal.until(/confined.*\n› \/cost$|UNCONFINED.*\n› \/cost$/);
  terminal.type(keys.ctrl('u'));
  terminal.enter('/model');
  await answer(terminal, 'large-2', 'large');
  await answer(terminal, 'How much should it reason?', 'high');
  await terminal.until(new RegExp(`large high[\\s\\S]*${IDLE}`));
  terminal.enter('Hello');
  await terminal.until('Hi.');
  expect(requests).toMatchObject([{ model: 'large', reasoning_effort: 'high' }]);
  expect(JSON.parse(readFileSync(configOf(project), 'utf8'))).toEqual({ model: 'large', reasoningEffort: 'high' });
});

test('a resize that is reported late loses no line of a streaming reply', async () => {
  const long = streamedReply();
  const { terminal } = await startChat(greeter(), [long.reply], { args: ['Talk'], columns: 140 });
  const say = async (row) => {
    await long.write(`row-${row}\n\n`);
    await terminal.until(`row-${row}`);
  };
  for (const row of [0, 1, 2]) await say(row);
  terminal.xterm.resize(50, 24);
  for (const row of [3, 4]) await say(row);
  terminal.resize(50, 24);
  for (const row of [5, 6]) await say(row);
  await long.end();
  await terminal.until(IDLE);
  const rows = [0, 1, 2, 3, 4, 5, 6].map((row) => `row-${row}`);
  expect(terminal.text().match(/row-\d|── scripted/g), terminal.text()).toEqual([...rows, '── scripted']);
});

test('the input history keeps no line that holds a known secret', async () => {
  const project = greeter();
  const { terminal } = await startChat(project, ['Noted.', 'Heard.']);
  terminal.enter('My key is dummy-key-0123');
  await terminal.until(/Noted[\s\S]*Give a task/);
  terminal.enter('Hello');
  await terminal.until('Heard.');
  const file = readdirSync(project.home, { recursive: true }).find((name) => name.endsWith('history.jsonl'));
  expect(readFileSync(path.join(project.home, file), 'utf8')).toBe('{"version":1,"text":"Hello"}\n');
});
