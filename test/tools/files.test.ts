import { chmodSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { decide } from '../../src/policy/decide.ts';
import { probeConfinement } from '../../src/sandbox/probe.ts';
import { PLACEHOLDER } from '../../src/secrets/redactor.ts';
import { Secrets } from '../../src/secrets/secrets.ts';
import { editTool } from '../../src/tools/files/edit.ts';
import { readTool } from '../../src/tools/files/read.ts';
import { searchTool } from '../../src/tools/files/search.ts';
import { writeTool } from '../../src/tools/files/write.ts';
import { Refusal } from '../../src/tools/tool.ts';
import { openProject } from '../../src/workspace/project.ts';
import { openWorkspace } from '../../src/workspace/workspace.ts';
import { makeProject } from '../support/project.ts';

const confinement = await probeConfinement();
const numbered = (count, word = 'line') => Array.from({ length: count }, (_, n) => `${word} ${n + 1}\n`).join('');

/** The file tools in a real tree. Each gives what the model hears, after "Refused: " for a refusal. */
async function toolsIn(project) {
  const opened = await openProject(project.root);
  const secrets = new Secrets(opened);
  const options = { run: 'test', confinement, sandbox: { read: [], write: [], env: [] }, withheld: [], secrets };
  const workspace = await openWorkspace(opened, options);
  onTestFinished(() => workspace.close());
  const { commit } = await workspace.snapshot();
  const tree = await workspace.modelTree();
  await tree.start(commit);

  const allow = [];
  const context = {
    tree,
    checkout: project.root,
    signal: new AbortController().signal,
    seen: new Map(),
    redactor: secrets.redactor,
    isSecretFile: secrets.isSecretFile,
    async authorize(action) {
      const { verdict, permit, grants } = await decide(action, { allow, deny: [], confined: true });
      if (verdict !== 'allow') throw new Refusal(`needs ${grants}`);
      return permit;
    },
    assertUnprotected(file) {
      if (file.startsWith('locked/')) throw new Refusal('protected');
    },
  };
  async function call(tool, args) {
    try {
      return (await tool.run(tool.schema.parse(args), context)).output;
    } catch (error) {
      if (error instanceof Refusal) return `Refused: ${error.message}`;
      throw error;
    }
  }
  return {
    context,
    allow,
    readNumbered: (file, options) => call(readTool, { path: file, ...options }),
    read: async (file, options) => (await call(readTool, { path: file, ...options })).replace(/^\d+\t/gm, ''),
    search: (args) => call(searchTool, args),
    edit: (file, old, replacement, all) => call(editTool, { path: file, old, new: replacement, all }),
    write: (file, content) => call(writeTool, { path: file, content }),
    bytes: async (file) => (await tree.sandbox.files.read(file)).toString('latin1'),
    shell: async (command) => (await tree.sandbox.run(command)).output.trim(),
  };
}

describe('read', () => {
  test('gives a short file whole, a long one in parts, and near names for a missing one', async () => {
    const files = { 'src/parser.js': '\ufeffé\r\nb\r\n', 'long.txt': numbered(5000), empty: '' };
    const { read } = await toolsIn(makeProject({ ...files, 'min.js': 'a, '.repeat(9000) }));
    expect(await read('src/parser.js')).toBe('é\nb');
    expect(await read('empty')).toBe('empty is empty.');
    expect(await read('long.txt')).toMatch(/^line 1\n.*\nline (\d+)\n\[Lines 1-\1 of 5000. Go on with offset \d+.\]$/s);
    expect(await read('long.txt', { offset: 4999, limit: 9 })).toBe('line 4999\nline 5000\n[Lines 4999-5000 of 5000.]');
    expect(await read('long.txt', { offset: 5001 })).toBe('Refused: long.txt has only 5,000 lines.');
    expect(await read('min.js')).toMatch(/^.{1900,2000}… \[line cut\]\n\[For the rest/);
    expect(await read('/home/user/src/parser.js')).toMatch(/outside the project\. Did you mean src\/parser\.js\?/);
    expect(await read('unlike-any.rb')).toMatch(/The files are: .*src\/parser\.js/);
    expect(await read('parsr.ts')).toBe('Refused: parsr.ts does not exist. Did you mean src/parser.js?');
    expect(await read('src')).toContain('is a folder');
  });

  test('is bounded on a 2 GB log, a binary and a pipe', async () => {
    const { read, edit, shell } = await toolsIn(makeProject({ 'big.log': numbered(5000), 'a.png': '\x89PNG\0\0' }));
    await shell('dd if=/dev/null of=big.log bs=1048576 seek=2048; mkfifo pipe');
    const log = await read('big.log');
    expect(log).toMatch(/^line 1\n.*of a 2 GB file. Go on with offset/s);
    expect(log.length).toBeLessThan(25_000);
    expect(await edit('big.log', 'line 1\n', '')).toContain('the limit is 8 MB');
    expect(await read('a.png')).toContain('binary file of 7 bytes');
    expect(await edit('a.png', 'PNG', 'GIF')).toContain('binary');
    expect(await read('pipe')).toContain('not a regular file');
  });
});

describe('search', () => {
  test('finds lines and files: hidden ones, but not ignored ones or git’s', async () => {
    const { search } = await toolsIn(
      makeProject({
        '.gitignore': 'node_modules\ndist\n',
        '.github/ci.yml': 'run: start()\n',
        'src/a b.js': 'one\r\nstart()\r\n--flag\r\n',
        'node_modules/dep/dist/index.js': 'start()\n',
      }),
    );
    expect(await search({})).toBe('.github/ci.yml\n.gitignore\nsrc/a b.js');
    expect(await search({ glob: '*.js' })).toBe('src/a b.js');
    expect(await search({ pattern: 'start\\(\\)$' })).toBe('.github/ci.yml:1:run: start()\nsrc/a b.js:2:start()');
    expect(await search({ pattern: '--flag', path: 'src/a b.js' })).toBe('src/a b.js:3:--flag');
    expect(await search({ pattern: '(?<=run: )start' })).toBe('.github/ci.yml:1:run: start()');
    expect(await search({ pattern: 'start(', glob: 'src/**' })).toMatch(/plain text.\]\nsrc\/a b.js:2/);
    expect(await search({ pattern: 'start', path: 'node_modules/dep' })).toContain('dep/dist/index.js:1');
    expect(await search({ pattern: 'ref: |gitdir', glob: '{.git,.git/**}' })).toContain('No matches');
    expect(await search({ glob: '{' })).toMatch(/^Refused: .*glob/);
    expect(await search({ path: 'scr' })).toBe('Refused: scr does not exist. Did you mean src?');
  });

  test('passes over dependencies in a folder that is no repository', async () => {
    const { search } = await toolsIn(makeProject({ a: 'hit', 'node_modules/dep/b': 'hit' }, { git: false }));
    expect([await search({}), await search({ pattern: 'hit' })]).toEqual(['a', 'a:1:hit']);
  });

  test('gives the count and a sample of 10,000 hits, and the shape of a long listing', async () => {
    const files = Array.from({ length: 250 }, (_, n) => [`lib/deep/${n}.txt`, numbered(40, 'hit')]);
    const { search } = await toolsIn(makeProject({ ...Object.fromEntries(files), 'top.md': '' }));
    const hits = (await search({ pattern: 'hit' })).split('\n');
    expect(hits[0]).toBe('lib/deep/0.txt:1:hit 1');
    expect(hits.slice(100)).toEqual(['[100 of 10,000 matches in 250 files. Narrow it with `path` or `glob`.]']);
    expect(await search({})).toMatch(/top.md\n\[200 of 251 files. Folders: lib\/ \(250\)/);
  });
});

describe('edit', () => {
  test('changes only its span, and keeps the encoding and the mode', async () => {
    const project = makeProject({ 'run.sh': Buffer.from('\xef\xbb\xbfcaf\xe9 \xd6\xd0\r\nold\r\nend', 'latin1') });
    chmodSync(project.path('run.sh'), 0o755);
    const { context, read, edit, write, bytes, shell } = await toolsIn(project);
    const result = await editTool.run({ path: 'run.sh', old: 'old\n', new: '$$\n$&\n' }, context);
    expect(result).toMatchObject({
      output: 'Edited run.sh at line 2 (+2 -1).',
      diff: expect.stringContaining('\n-old'),
    });
    expect(await shell('ls -l run.sh')).toMatch(/^-rwxr-xr-x/);
    expect(await write('run.sh', await read('run.sh'))).toContain('not UTF-8');
    expect(await edit('run.sh', 'caf\ufffd', 'x')).toContain('not UTF-8');
    expect(await bytes('run.sh')).toBe('\xef\xbb\xbfcaf\xe9 \xd6\xd0\r\n$$\r\n$&\r\nend');
  });

  test('reads, edits and rewrites UTF-16 as it was saved, and refuses what it would damage', async () => {
    const wide = (text) => Buffer.from(`\ufeff${text}`, 'utf16le');
    const { read, edit, write, bytes, search } = await toolsIn(
      makeProject({
        'le.ps1': wide('café 😀\r\nold\r\n'),
        'be.rc': wide('old\n').swap16(),
        'torn.txt': wide('old \ud83d'),
        'bare.txt': Buffer.from('old', 'utf16le'),
      }),
    );
    expect(await read('le.ps1')).toBe('café 😀\nold');
    expect(await search({ pattern: 'café' })).toContain('le.ps1:1:café');
    await edit('le.ps1', 'old', 'né\nw');
    expect(await bytes('le.ps1')).toBe(wide('café 😀\r\nné\r\nw\r\n').toString('latin1'));
    await write('le.ps1', 'all\n');
    expect(await bytes('le.ps1')).toBe(wide('all\r\n').toString('latin1'));
    await edit('be.rc', 'old', 'new');
    expect(await bytes('be.rc')).toBe(wide('new\n').swap16().toString('latin1'));
    for (const file of ['torn.txt', 'bare.txt']) expect(await edit(file, 'old', 'new')).toMatch(/^Refused.*iconv/);
  });

  test('changes nothing, and shows the nearest text or the line numbers', async () => {
    const source = `${numbered(300)}function total(items) {\n  return sum(items);\n}\nsum(items);\n`;
    const { edit, bytes } = await toolsIn(makeProject({ 'a.js': source, 'b.js': 'one\ntwo\n' }));
    expect(await edit('b.js', 'zebra', 'x')).toMatch(/which is:\none\ntwo$/);
    expect(await edit('a.js', 'function total(list) {\n  return sum(list);', 'x')).toMatch(
      /from line 298:\n(.*\n){3}function total\(items\) {\n {2}return sum\(items\);\n}/,
    );
    expect(await edit('a.js', 'zebra', 'x')).toContain('Nothing in it is similar');
    expect(await edit('a.js', 'sum(items)', 'x')).toContain('at lines 302, 304');
    expect(await edit('a.js', 'total', 'total')).toContain('Nothing changed');
    expect(await edit('a.js', '', 'x')).toContain('`old` is empty');
    expect(await bytes('a.js')).toBe(source);
    expect(await edit('a.js', 'sum(', 'add(', true)).toBe('Edited a.js at lines 302, 304 (+2 -2).');
  });

  test('refuses a comment in place of code, but not a plain deletion', async () => {
    const { read, edit, write, bytes } = await toolsIn(makeProject({ a: numbered(50) }));
    await read('a');
    const comments = [
      '// ... rest of the function unchanged ...',
      '# The rest remains the same',
      '/* ... existing code ... */',
      '<!-- other sections as before -->',
      '{/* rest of the code */}',
      '... (remaining lines)',
      '// unchanged',
    ];
    for (const comment of comments) {
      expect(await edit('a', numbered(50), `${numbered(3)}  ${comment}\n`), comment).toContain(
        'would replace the code',
      );
      expect(await write('a', `${numbered(60, 'new')}${comment}\n`), comment).toContain('would replace the code');
    }
    expect(await write('a', `${numbered(48)}# ... existing code ...\n`)).toContain('would replace the code');
    expect(await bytes('a')).toBe(numbered(50));
    const honest = ['// Leave the original list unchanged.', '...rest,', '...existing', '# Calls f(...rest) for each'];
    expect(await edit('a', numbered(50), honest.join('\n'))).toMatch(/^Edited/);
  });
});

describe('line numbers', () => {
  test('count from the file’s start, past a secret of several lines too', async () => {
    const key = `-----BEGIN ${'PRIVATE'} KEY-----\n${`${'QUJD1x9z'.repeat(8)}\n`.repeat(3)}-----END PRIVATE KEY-----`;
    const { readNumbered } = await toolsIn(makeProject({ 'a.js': 'a\n\n\tc\n', 'b.md': `one\n${key}\nseven\n` }));
    expect(await readNumbered('a.js')).toBe('1\ta\n2\t\n3\t\tc');
    expect(await readNumbered('a.js', { offset: 3 })).toBe('3\t\tc\n[Lines 3-3 of 3.]');
    const shown = await readNumbered('b.md');
    expect(shown).toMatch(/^1\tone\n.*\n7\tseven$/s);
    expect(shown).not.toContain('QUJD');
    expect(await readNumbered('b.md', { offset: 4, limit: 2 })).not.toContain('QUJD');
  });

  test('that a model copies into an edit pick the place, and never reach the file', async () => {
    const files = { a: 'x\n\n\ty\nx\n', 'rows.tsv': '1\tAnn\n2\tBo\n' };
    const { readNumbered, edit, write, bytes } = await toolsIn(makeProject(files));
    expect(await edit('a', '4\tx', '4\tlast')).toMatch(/^Edited a at line 4/);
    await edit('a', 'x\n2\n3\t\ty', 'x\n2\n3\t\tz\n\tadded');
    expect(await bytes('a')).toBe('x\n\n\tz\n\tadded\nlast\n');
    expect(await edit('a', 'last', '5\tend')).toContain('Leave them out');
    expect(await write('a', await readNumbered('a'))).toContain('Leave them out');
    await edit('rows.tsv', '2\tBo', '2\tCy');
    await edit('rows.tsv', '1\t1\tAnn', '1\t1\tDi');
    expect(await bytes('rows.tsv')).toBe('1\tDi\n2\tCy\n');
  });
});

test('a notebook is read and edited as cells, and the rest of its JSON stays as it was', async () => {
  const picture = { output_type: 'display_data', metadata: {}, data: { 'image/png': 'A'.repeat(40_000) } };
  const code = (id, source, outputs = []) => ({
    cell_type: 'code',
    execution_count: 1,
    id,
    metadata: {},
    outputs,
    source,
  });
  const cells = [
    code('a', ['draw()'], [{ output_type: 'stream', name: 'stdout', text: ['drawn\n'] }, picture]),
    code('b', ['rate = 1\n', 'print("é", rate)']),
  ];
  const jsonOf = (list) =>
    `${JSON.stringify({ cells: list, metadata: { scale: 1 }, nbformat: 4, nbformat_minor: 5 }, null, 1)}\n`.replace(
      '"scale": 1',
      '"scale": 1.0',
    );
  const { read, edit, write, bytes } = await toolsIn(makeProject({ 'a.ipynb': jsonOf(cells) }));
  const stored = async () => Buffer.from(await bytes('a.ipynb'), 'latin1').toString();
  expect(await read('a.ipynb')).toMatch(
    /^# %% \[code\] cell 1\ndraw\(\)\n# %% output\ndrawn\n\[image\/png, 39.1 KB\]\n# %% \[code\] cell 2\nrate = 1\nprint\("é", rate\)\n\[A notebook/,
  );
  expect(await edit('a.ipynb', '7\trate = 1\n8\tprint("é"', 'rate = 2\nlabel = "a\\b"\nprint(label')).toContain(
    'cell 2',
  );
  expect(await stored()).toBe(jsonOf([cells[0], code('b', ['rate = 2\n', 'label = "a\\b"\n', 'print(label, rate)'])]));

  await edit('a.ipynb', 'draw()', 'draw()\n# %% [markdown]\nA *rate*.');
  await edit('a.ipynb', '# %% [code] cell 1\ndraw()\n', '');
  expect(JSON.parse(await stored()).cells).toMatchObject([
    { cell_type: 'markdown', id: expect.any(String), source: ['A *rate*.'] },
    { id: 'b' },
  ]);
  expect(await edit('a.ipynb', '"scale": 1.0', '"scale": 2')).toMatch(/^Edited/);
  expect(await edit('a.ipynb', '"scale": 2', 'scale')).toContain('valid JSON');
  expect(await write('b.ipynb', '# %% [code]\nx')).toContain('valid JSON');
});

test('search shows the match in a long line, wherever it is', async () => {
  const line = (filler) => `${filler.repeat(900)}var limit=7;${filler.repeat(900)}\n`;
  const { search } = await toolsIn(makeProject({ 'a.js': `one\n${line('var a=1;')}`, 'b.js': line('😀') }));
  const [first, second] = (await search({ pattern: 'limit' })).split('\n');
  expect(first).toMatch(/^a\.js:2:7205:….{90,100}limit=7;.{150,200}…$/);
  expect(second).toMatch(/^b\.js:1:3605:…(😀)+var limit=7;(😀)+…$/u);
});

test('a name that only looks like the stored one leads to it', async () => {
  const files = { ['설정/안내.md'.normalize('NFD')]: 'one\n', 'Shot 9.41\u202fAM – Bo’s.txt': 'two\n' };
  const { read, edit, write, search, shell } = await toolsIn(makeProject(files));
  await edit('설정/안내.md', 'one', '1');
  await write('설정/new-file.md', '1\n');
  expect(await search({ pattern: '1', path: '설정' })).toMatch(/^.*new-file.md:1:1\n.*md:1:1$/);
  const [, spelling] = /it is (.*)\.\]\ntwo$/.exec(await read("Shot 9.41 AM - Bo's.txt"));
  expect(await shell(`cat ${spelling}; ls | wc -l | tr -d ' '`)).toBe('two\n2');
});

test('write replaces only what the model has seen, and keeps its BOM and CRLF', async () => {
  const { read, edit, write, bytes, shell } = await toolsIn(makeProject({ a: '\ufeffone\r\n' }));
  expect(await write('a', 'x')).toContain('you have not read it');
  await edit('a', 'one', 'two');
  expect(await write('a', 'x')).toContain('you have not read it');
  await read('./a');
  await shell("printf 'more\\r\\n' >> a");
  expect(await write('a', 'x')).toContain('has changed since');
  await read('a');
  await edit('a', 'two', 'three');
  expect(await write('a', 'x\ny\n')).toBe('Rewrote a (+2 -2).');
  expect(await bytes('a')).toBe('\xef\xbb\xbfx\r\ny\r\n');
  expect(await write('new/b', '1\n')).toBe('Created new/b (+1 -0).');
  expect(await write('new/b', '2\n')).toMatch(/^Rewrote/);
  expect(await write('new/b', '2\n')).toContain('Nothing changed');
  expect(await write('new', '')).toContain('is a folder');
  expect(await write('new/b/c', '')).toContain('is a file, not a folder');
});

test('no path leads out of the project or into git’s files', async () => {
  const project = makeProject({ 'a.txt': 'inside\n' });
  const outside = path.join(project.root, '../outside.txt');
  writeFileSync(outside, 'outside\n');
  symlinkSync(outside, project.path('link'));
  symlinkSync('..', project.path('up'));
  symlinkSync('.git', project.path('git'));
  symlinkSync('loop', project.path('loop'));
  const { context, read, search, edit, write, shell } = await toolsIn(project);
  for (const file of [
    '../outside.txt',
    outside,
    'link',
    'up/outside.txt',
    '~/x',
    '.git/config',
    'git/config',
    'loop',
  ]) {
    const answers = [read(file), search({ path: file }), edit(file, 'outside', 'x'), write(file, 'x')];
    for (const answer of await Promise.all(answers)) expect(answer, file).toMatch(/^Refused/);
  }
  expect(await search({ pattern: 'outside' })).toContain('No matches');
  expect(readFileSync(outside, 'utf8')).toBe('outside\n');

  expect(await edit(project.path('a.txt'), 'inside', 'edited')).toMatch(/^Edited a.txt/);
  expect([await read('a.txt'), project.read('a.txt')]).toEqual(['edited', 'inside\n']);
  await shell('echo noted > "$TMPDIR/note"');
  expect(await read(`${context.tree.sandbox.scratch}/note`)).toBe('noted');
});

test('protected and unappliable files are refused, and an ignored one gets a warning', async () => {
  const project = makeProject({ '.gitignore': 'node_modules\n', 'locked/a': 'a', 'node_modules/dep/a.js': 'a' });
  symlinkSync('locked/a', project.path('alias'));
  project.git('update-index', '--add', '--cacheinfo', `160000,${project.git('rev-parse', 'HEAD')},vendor`);
  project.write({ 'vendor/lib.c': 'a' });
  const { edit, write } = await toolsIn(project);
  expect([await edit('alias', 'a', 'b'), await write('locked/new', '')]).toEqual(Array(2).fill('Refused: protected'));
  expect(await write('vendor/new.c', 'b')).toContain('could never be applied: it belongs to a git submodule.');
  expect(await edit('node_modules/dep/a.js', 'a', 'b')).toMatch(/^Edited.*never applied and the checks do not see it/);
});

test('secret files are read only with the grant, and never searched or written', async () => {
  const project = makeProject({
    '.gitignore': '.env\n',
    '.env': 'A=1\nPASSWORD=pw\n',
    '.env.example': 'A=\n',
    'tls.key': 'A=2\n',
  });
  symlinkSync('.env', project.path('alias'));
  symlinkSync('tls.key', project.path('other'));
  const { allow, read, search, edit, write } = await toolsIn(project);
  const secrets = ['.env', 'alias', 'tls.key', 'other'];
  for (const file of secrets) expect(await read(file), file).toBe('Refused: needs secrets');
  expect(await read('.env.example')).toBe('A=');

  allow.push('secrets');
  expect(await Promise.all(secrets.map((file) => read(file)))).toEqual([
    'A=1\nPASSWORD=pw',
    'A=1\nPASSWORD=pw',
    'A=2',
    'A=2',
  ]);
  expect(await search({ pattern: 'A=', glob: '*' })).toBe('.env.example:1:A=');
  for (const file of secrets) {
    const answers = [search({ pattern: 'A', path: file }), edit(file, 'A', 'B'), write(file, '')];
    for (const answer of await Promise.all(answers)) expect(answer, file).toMatch(/^Refused: .* is a secret file/);
  }
});

test('a placeholder never takes the place of a real value', async () => {
  const { read, edit, write, bytes } = await toolsIn(makeProject({ a: 'key = "real"\n', doc: `${PLACEHOLDER} a\n` }));
  await read('a');
  const line = `key = "${PLACEHOLDER}"`;
  for (const answer of [await write('a', line), await edit('a', line, 'x'), await edit('a', 'key', line)]) {
    expect(answer).toMatch(/^Refused: .*before or after it/);
  }
  expect(await bytes('a')).toBe('key = "real"\n');
  expect(await edit('doc', `${PLACEHOLDER} a`, `${PLACEHOLDER} b`)).toMatch(/^Edited/);
});
