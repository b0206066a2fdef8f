import { generateKeyPairSync } from 'node:crypto';
import { chmodSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { Shareable } from '../../src/app/shareable.ts';
import { parseDiff } from '../../src/report/diff.ts';
import { openHistory } from '../../src/workspace/git/history.ts';
import { openProject } from '../../src/workspace/project.ts';
import { makeProject } from '../support/project.ts';
import { switchboard } from '../support/samples.ts';
import { call, done, edit, shell } from '../support/scripted-server.js';
import { delegate, scriptedTeam } from '../support/team.js';

const parsed = ({ stdout }) => stdout.split('\n').map((line) => JSON.parse(line));

test('a run with a worker becomes a page, transcripts, a patch and totals', async () => {
  const project = makeProject(switchboard('bad'));
  const summary = 'Mend café.\n---\ndiff --git a/x b/x\nFrom: Someone <else@example.com>';
  const team = scriptedTeam({
    lead: [
      [shell('echo learned-later-4711; exit 1'), call('read', '{oops')],
      delegate({ id: 'mend', goal: '[mend] Mend it', files: ['state.txt'] }),
      done(summary),
    ],
    mend: [[edit('state.txt', 'bad', 'ok'), done()]],
  });
  const { run } = (await project.run([team.reply], ['run', 'Mend <b>it</b>', '--apply'])).receipt;
  const page = path.join(project.home, 'run.html');
  const [chat, patch, stats, shown] = await Promise.all([
    project.belay(['export', '--all']),
    project.belay(['export', run, '--format', 'patch'], { stripFinalNewline: false }),
    project.belay(['runs', '--stats', '--json']),
    project.belay(['show', '--team']),
    project.belay(['show', '--html', page], { env: { NEW_TOKEN: 'learned-later-4711' } }),
  ]);

  expect(shown.stdout).toMatch(/┌ mend\n.* {2}│ • edit state.txt.*\n✓ mend: Merged/s);

  const [lead, worker, ...others] = parsed(chat);
  for (const [line, sent] of [
    [lead, team.requests.lead.at(-1)],
    [worker, team.requests.mend.at(-1)],
  ]) {
    expect(line.messages.slice(0, -1).map(({ weight: _, ...message }) => message)).toEqual(sent.messages);
    expect(line.tools).toEqual(sent.tools);
  }
  expect(lead.messages.flatMap(({ weight }) => weight ?? [])).toEqual([0, 1, 1]);
  expect([lead.metadata, worker.metadata, others]).toMatchObject([
    { run, outcome: 'verified', fate: 'applied', steps: [1, 3], model: 'scripted' },
    { run, task: 1, member: 'mend', role: 'worker', fate: 'applied' },
    [],
  ]);

  expect(parsed(stats)).toMatchObject([
    {
      steps: 4,
      outcomes: { verified: { tasks: 1, cost: null } },
      verified: { applied: 1, undone: 0 },
      team: { worker: { members: 1, done: 1, steps: 1 } },
      tools: { shell: { calls: 1, failed: 1 }, edit: { calls: 1, failed: 0 } },
    },
  ]);

  const html = readFileSync(page, 'utf8');
  expect(html).toMatch(
    /verified \(red-to-green\).*Failing tests.*Timeline.*echo \[belay:redacted\].*<b>mend<\/b>.*class="added"/s,
  );
  expect(html).not.toMatch(/learned-later|<b>it/);

  await project.belay(['undo']);
  expect((await project.belay(['runs', '--stats'])).stdout).toMatch(
    /applied and kept +0 +0%\napplied, then undone +1 +100%/,
  );
  writeFileSync(path.join(project.home, 'mail'), patch.stdout);
  project.git('am', '--keep-cr', path.join(project.home, 'mail'));
  expect(project.read('state.txt')).toBe('ok\n');
  expect(project.git('log', '-1', '--format=%an|%s|%(trailers:key=Belay-Fate)')).toBe(
    'Belay|Mend café|Belay-Fate: applied',
  );
});

test('a shared patch hides the secrets in and around a change, and keeps every other byte', async () => {
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 1024 });
  const key = privateKey.export({ type: 'pkcs8', format: 'pem' });
  const token = `ghp_${'a1B2'.repeat(9)}`;
  const project = makeProject({
    '.env': 'COLOUR=old\n',
    'config.js': `${token}\nconst db = 'hunter2-4711';\n`,
    'key.txt': `${key}old\n`,
    'latin.txt': Buffer.from('caf\xe9\r\n', 'latin1'),
    'data.bin': `\0${token}`,
  });
  const base = project.git('rev-parse', 'HEAD');
  project.write({
    '.env': 'COLOUR=new\n',
    'config.js': "const db = 'hunter2-4711';\n",
    'key.txt': `${key}new\n`,
    'latin.txt': Buffer.from('th\xe9\r\n', 'latin1'),
    'data.bin': '\0',
    'plain.bin': '\0\x01',
  });
  project.commit();
  const commit = project.git('rev-parse', 'HEAD');
  // A value that HEAD holds would be no secret.
  project.write({ 'config.js': '' });
  project.commit();
  project.write({ 'deep/.env.local': 'DB_PASSWORD=hunter2-4711\n' });

  const shareable = await Shareable.open(await openProject(project.root));
  const change = { run: 'k3f', task: 1, base, commit };
  const shown = await shareable.patch(change, { binary: false });
  const { patch, altered, withheld } = await shareable.patch(change, { binary: true });
  expect([altered, withheld]).toEqual([
    ['config.js', 'key.txt'],
    ['.env', 'data.bin'],
  ]);
  const text = patch.toString('latin1');
  for (const secret of [token, 'hunter2', 'COLOUR', key.split('\n').at(-4)])
    expect(text + shown.patch).not.toContain(secret);
  for (const kept of ['-caf\xe9\r\n+th\xe9\r\n', 'GIT binary patch']) expect(text).toContain(kept);
  expect(shown.patch.toString()).toContain('\n-[belay:redacted]\n');

  project.git('checkout', '-q', base);
  project.write({ '../shared.patch': patch });
  project.git('apply', '--index', '../shared.patch');
  expect(project.git('diff', '--name-only', commit)).toBe('.env\ndata.bin');
});

test('the --patch file applies exactly and holds no secret, wherever one lies in a changed file', async () => {
  const token = `ghp_${'a1B2'.repeat(9)}`;
  const long = `${'x'.repeat(70_000)}\n`;
  const project = makeProject({
    'above.txt': `${token}\nold\n`,
    'below é.txt': `${long}old\r\n${token}`,
    'emptied.txt': `${token}\n`,
    'gone.txt': `one\n${token}\n`,
    'moved.txt': `${'same\n'.repeat(200)}${token}\nold\n`,
    'plain.txt': 'old\n',
    'same-line.txt': `old ${token}\n`,
  });
  const script = `: > emptied.txt; rm gone.txt; mv moved.txt there.txt; chmod +x above.txt
    for f in a*.txt b*.txt p*.txt s*.txt t*.txt; do sed 's/old/${'new'.repeat(99)}/' "$f" > next; cat next > "$f"; done; rm next`;
  const file = project.path('../fix.patch');
  const { receipt, stderr } = await project.run([[shell(script), done()]], ['run', 'Renew', '--patch', file]);

  const patch = readFileSync(file, 'utf8');
  expect(patch).not.toContain(token.slice(0, 12));
  expect(patch).toContain('-old\n+newnew');
  for (const said of [patch, stderr]) expect(said).toContain('leaves out same-line.txt, so it is not the whole change');
  project.git('apply', '--index', file);
  expect(project.git('diff', '--name-only', receipt.commit)).toBe('same-line.txt');
});

test('a patch that must leave out a new file does not delete the one that it came from', async () => {
  const token = `ghp_${'a1B2'.repeat(9)}`;
  const project = makeProject({ 'old.txt': `${token}\n` });
  const base = project.git('rev-parse', 'HEAD');
  rmSync(project.path('old.txt'));
  project.write({ 'new.txt': `${token}\n${'more\n'.repeat(200)}` });
  project.commit();
  const change = { run: 'k3f', task: 1, base, commit: project.git('rev-parse', 'HEAD') };
  const shareable = await Shareable.open(await openProject(project.root));
  const { patch, withheld } = await shareable.patch(change, { binary: true });
  expect([patch.toString(), withheld]).toEqual(['', ['new.txt', 'old.txt']]);
});

test('with no secret in it, a shared patch is the exact one, whatever its files are called', async () => {
  const project = makeProject({
    'run me.sh': 'x\n',
    'a/old name': 'moved\n',
    link: 'file\n',
    gone: '',
    'é/.env': 'A=1\n',
  });
  const base = project.git('rev-parse', 'HEAD');
  chmodSync(project.path('run me.sh'), 0o755);
  renameSync(project.path('a/old name'), project.path('a/new "näme"'));
  for (const file of ['link', 'gone']) rmSync(project.path(file));
  symlinkSync('run me.sh', project.path('link'));
  project.write({ 'x b/y.bin': '\0', 'tab\t.txt': 'diff --git a/x b/x' });
  project.commit();
  const commit = project.git('rev-parse', 'HEAD');
  project.write({ 'é/.env': 'A=2\n' });
  project.commit();

  const opened = await openProject(project.root);
  const change = { run: 'k3f', task: 1, base, commit: project.git('rev-parse', 'HEAD') };
  const { patch, withheld } = await (await Shareable.open(opened)).patch(change, { binary: true });
  const exact = await (await openHistory(opened)).patch(base, commit, { binary: true });
  expect([patch.toString(), withheld]).toEqual([exact.toString(), ['é/.env']]);
  expect(parseDiff(patch.toString()).map(({ from, path }) => (from ? [from, path] : path))).toEqual([
    ['a/old name', 'a/new "näme"'],
    'gone',
    'link',
    'link',
    'run me.sh',
    'tab\t.txt',
    'x b/y.bin',
  ]);
});
