import { chmodSync, existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { openEditor } from '../hosts/acp-client.ts';
import { buggyAdder, makeProject, scriptedModel } from '../support/project.ts';
import { call, done, edit, news, shell } from '../support/scripted-server.js';

const fix = edit('src/add.js', 'a - b', 'a + b');
const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

test('shows a task, takes a refusal, asks once to apply, and loads the run again', async () => {
  const project = makeProject(buggyAdder);
  const model = await scriptedModel([
    [call('plan', { steps: ['Fix it', 'Test it'], done: ['Look'] }), call('read', { path: 'src/add.js', offset: 1 })],
    [shell('touch ran', { needs: ['host'] }), fix],
    done('Add, and do not subtract.'),
  ]);
  const editor = await openEditor(project, model.env, ({ toolCall }) =>
    toolCall.kind === 'edit' ? 'allow_once' : 'reject_once',
  );
  const id = await editor.open();
  expect(await editor.prompt(id, 'Fix add()')).toBe('end_turn');

  const path = project.path('src/add.js');
  const diff = { type: 'diff', path, oldText: buggyAdder['src/add.js'], newText: project.read('src/add.js') };
  expect(diff.newText).toContain('a + b');
  expect(editor.calls().filter(({ toolCallId }) => toolCallId.startsWith('call_'))).toMatchObject([
    { kind: 'read', status: 'completed', locations: [{ path, line: 1 }] },
    { kind: 'execute', status: 'failed', title: 'touch ran' },
    { kind: 'edit', status: 'completed', content: [diff] },
  ]);
  expect(editor.only('plan')[0].entries.map(({ status }) => status)).toEqual(['completed', 'in_progress', 'pending']);
  expect(editor.questions.map(({ toolCall }) => toolCall)).toMatchObject([
    { toolCallId: 'call_2_0' },
    { title: 'Apply src/add.js: verified (red-to-green)', content: [diff] },
  ]);
  expect([existsSync(project.path('ran')), editor.said()]).toEqual([
    false,
    expect.stringMatching(/Belay: verified.*Applied/s),
  ]);
  expect(editor.calls().filter(({ status }) => !['completed', 'failed'].includes(status))).toEqual([]);
  await editor.close();

  const again = await openEditor(project, model.env);
  const place = { cwd: project.root, mcpServers: [] };
  expect((await again.agent.request('session/list', place)).sessions).toMatchObject([
    { sessionId: id, title: 'Fix add()' },
  ]);
  await expect(again.agent.request('session/load', { ...place, sessionId: id.slice(0, 2) })).rejects.toThrow(
    'There is no run',
  );
  await again.agent.request('session/load', { ...place, sessionId: id });
  expect([again.said('user_message_chunk'), again.said(), again.questions]).toEqual(['Fix add()', editor.said(), []]);
  await again.prompt(id, '/undo');
  expect(project.read('src/add.js')).toBe(buggyAdder['src/add.js']);
  await again.close();
});

test('cancels a request, a question and the offer, and keeps the work', async () => {
  const project = makeProject(buggyAdder);
  project.git('config', 'user.name', 'Test');
  project.git('config', 'user.email', 'test@example.com');
  const cancel = () => void editor.agent.notify('session/cancel', { sessionId: id });
  const model = await scriptedModel([fix, cancel, shell('true', { needs: ['host'] }), done()]);
  const editor = await openEditor(project, model.env, () => new Promise(cancel));
  const id = await editor.open();
  for (const text of ['Fix add()', 'Go on', 'Finish']) expect(await editor.prompt(id, text)).toBe('cancelled');
  expect([editor.questions.length, project.git('status', '--short')]).toEqual([2, '']);
  expect(await editor.prompt(id, '/commit Add')).toBe('end_turn');
  expect(project.git('show', '--format=%s', '--name-only')).toBe('Add\n\nsrc/add.js');
  await editor.close();
}, 60_000);

test('takes images, open files, the user’s commands and the editor’s servers', async () => {
  const project = makeProject({ 'a.txt': 'On disk.\n', '.agents/commands/tidy.md': 'Tidy $1 up.' });
  project.write({ '.env': 'NAME=in-a-secret-file\n' });
  const model = await scriptedModel([call('odd__facts'), 'It is tidy.']);
  const editor = await openEditor(project, model.env);
  const script = fileURLToPath(new URL('../support/mcp-server.js', import.meta.url));
  const odd = {
    name: 'odd',
    command: process.execPath,
    args: [script],
    env: [{ name: 'TOKEN', value: 'editors-token-0123' }],
  };
  const id = await editor.open({ mcpServers: [odd] });
  const embedded = (file, text) => ({ type: 'resource', resource: { uri: `file://${project.path(file)}`, text } });
  await editor.prompt(
    id,
    '/tidy',
    embedded('b.txt#L2:3', 'Unsaved, with @a.txt and editors-token-0123.'),
    embedded('.env', 'NAME=in-a-secret-file'),
    { type: 'image', mimeType: 'image/png', data: PIXEL },
  );
  const first = JSON.stringify(model.requests[0]);
  expect(first).toMatch(/Tidy b.txt#L2:3 up.*Unsaved, with/);
  expect(first).toContain(`data:image/png;base64,${PIXEL}`);
  expect(first).not.toMatch(/On disk|in-a-secret-file|editors-token/);
  expect(news(model.requests[1])).toContain(`"cwd":"${project.root}"`);
  expect(editor.said()).toBe('Left out .env: a secret file is never sent.\n\nIt is tidy.');
  expect(editor.only('available_commands_update')[0].availableCommands.map(({ name }) => name)).toEqual(
    expect.arrayContaining(['apply', 'tidy']),
  );

  await editor.agent.request('session/set_mode', { sessionId: id, modeId: 'ask' });
  await editor.prompt(id, 'And', { type: 'resource_link', name: 'a.txt', uri: `file://${project.path('a.txt')}` });
  expect(JSON.stringify(model.requests[2])).toContain('On disk.');
  await editor.close();
});

test('says what is wrong, and goes on', async () => {
  const project = makeProject();
  const editor = await openEditor(project, {});
  await expect(editor.open({ cwd: project.path('missing') })).rejects.toThrow('There is no folder');
  await expect(editor.prompt('nobody', 'Hello')).rejects.toThrow('is not open');
  const id = await editor.open();
  await expect(editor.prompt(id, 'Hello')).rejects.toThrow(/model/i);
  await expect(editor.prompt(id, '/apply')).rejects.toThrow('There is no unapplied change.');
  await editor.close();
});

test('with autoApply, commits that would start the user’s hook are still asked about', async () => {
  const project = makeProject(buggyAdder);
  project.write({
    '../home/.gitconfig': '[user]\nname = Test\nemail = test@example.com\n',
    '../home/.config/belay/config.json': '{ "autoApply": true }',
    '.git/hooks/pre-commit': `#!/bin/sh\ntouch '${project.path('../hook-ran')}'\n`,
  });
  chmodSync(project.path('.git/hooks/pre-commit'), 0o755);
  const model = await scriptedModel([[fix, shell('git commit -qam Add'), done()]]);
  const editor = await openEditor(project, model.env, () => 'reject_once');
  await editor.prompt(await editor.open(), 'Fix add() and commit');
  expect(JSON.stringify(editor.questions)).toMatch(/verified.*Its commits start your pre-commit hook/);
  expect([existsSync(project.path('../hook-ran')), project.git('log', '--format=%s')]).toEqual([false, 'Start']);
  await editor.close();
});
