// The commands in this file are only classified. None is run.
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { COMMAND_RULES } from '../../src/policy/command-rules.ts';
import { decide } from '../../src/policy/decide.ts';
import { checkGrant } from '../../src/policy/grants.ts';

const NOTHING = { network: false, ports: [], secrets: false, host: false };
const BROAD = ['network', 'host', 'secrets', '*'];

const judge = (command, { needs = [], allow = [], deny = [], confined = true } = {}) =>
  decide({ kind: 'command', command, needs }, { allow, deny, confined });
const verdictOf = async (command, options) => (await judge(command, options)).verdict;

describe.each(COMMAND_RULES)('the rule for $starts.0', (rule) => {
  test('asks about its examples, with its reason, until the offered grants are given', async () => {
    for (const command of rule.examples) {
      for (const needs of [[], ['network'], ['host'], ['secrets', 'port:80']]) {
        const { verdict, reason, grants, undoable } = await judge(command, { needs });
        expect({ verdict, undoable }, command).toEqual({ verdict: 'ask', undoable: false });
        expect(reason, command).toContain(rule.reason);
        expect(grants.map(checkGrant).filter(Boolean), command).toEqual([]);
        expect(await verdictOf(command, { needs, allow: grants }), `${command} with ${grants}`).toBe('allow');
      }
      expect(await verdictOf(command, { allow: BROAD }), command).toBe(rule.alwaysAsks ? 'ask' : 'allow');
    }
  });

  test('lets its counterexamples run', async () => {
    for (const command of rule.counterexamples) expect(await verdictOf(command), command).toBe('allow');
  });
});

test.each([
  'rm scratch.py',
  'rm -rf build && git checkout -- . && git clean -fdx',
  'git status && git diff',
  'python repro.py',
  "cat <<'EOF' > notes.md\nRun `git push`, then $(sudo reboot).\nEOF",
  'python - <<EOF\nprint("pip install x")\nEOF',
  'git commit -m "$(cat <<\'EOF\'\nExplain npm publish\nEOF\n)"',
  'npm test 2>&1 | tail -20 # then git push',
  'node server.js & sleep 1; curl -s http://localhost:3000/health',
])('confined, %j needs no question and gets no access', async (command) => {
  expect(await judge(command)).toMatchObject({ verdict: 'allow', grants: [], undoable: true, permit: NOTHING });
});

test.each([
  'ls; git push',
  'ls $(git push)',
  'ls `git push`',
  'ls <(git push)',
  'ls\ngit push',
  'ls & git push',
  'ls > "$(git push)"',
  'if ls; then git push; fi',
  'ls <<EOF\n$(git push)\nEOF',
  'ls | xargs -n 1 git push',
  'ls; g"i"t pu\\sh',
  'ls && git > /dev/null push',
  'ls; eval "git push"',
  'ls; sh -ec \'bash -c "git push"\'',
  'ls; bash <<EOF\ngit push\nEOF',
  'ls; find . -exec git push \\;',
  'ls; A=1 nohup /usr/bin/git -c a=b push',
])('every part of %j is judged', async (command) => {
  const decision = await judge(command, { allow: ['ls', 'ls *', 'network'] });
  expect(decision).toMatchObject({ verdict: 'ask', reason: expect.stringContaining('`git push`') });
  expect(await verdictOf(command, { deny: ['git push'], allow: decision.grants })).toBe('deny');
});

test.each([
  'npm install x "',
  'npm install x <<EOF\n`node other.js`\nEOF',
  'npm install x <<EOF\n  $(node other.js)\nEOF',
  // biome-ignore lint/suspicious/noTemplateCurlyInString: it is shell text
  'npm install ${x#$(node other.js)}',
  'npm install x\n\\node other.js',
  'npm install `echo \\`node other.js\\``',
  'npm install x; gi\\\nt push',
  `npm install x; ${'env '.repeat(20)}git push`,
])('what cannot be parsed gets no grant: %j', async (command) => {
  expect(await judge(command, { allow: ['npm install *', ...BROAD] })).toMatchObject({ verdict: 'ask', grants: [] });
});

test('what cannot be parsed and seems to need nothing runs with nothing', async () => {
  expect(await judge('git log "', { allow: ['network'] })).toMatchObject({ verdict: 'allow', permit: NOTHING });
});

describe('a pattern', () => {
  const allow = ['npm install *', 'pip install *'];

  test.each([
    'npm install',
    'npm i -D "left pad"',
    'cd web && npm install x 2>&1 | grep -v "npm warn" | tail -n 5; echo "exit $?"',
    'CI=true timeout 60 npm install x > install.log',
    "bash -c 'npm install x'",
    'python3 -m pip install x && npm install y',
  ])('gives %j its registry and no more', async (command) => {
    expect(await judge(command, { allow })).toMatchObject({
      verdict: 'allow',
      permit: { ...NOTHING, network: false, registries: expect.arrayContaining(['npm']) },
    });
  });

  test.each([
    'npm install x && node other.js',
    'npm install $(node other.js)',
    'npm install x | sort --compress-program=./other',
    'NODE_OPTIONS=--require=./other.js npm install x',
    'PATH=.; npm install x',
    'export PATH=.; npm install x',
    'npm() { :; }; npm install x',
    './npm install x',
    'npm install x > /dev/tcp/example.com/80',
    'bash -c "npm install x; $more"',
  ])('lets nothing ride along in %j', async (command) => {
    expect(await verdictOf(command, { allow })).toBe('ask');
  });

  test('for a download reaches neither the host nor secrets', async () => {
    expect(await verdictOf('npm install x', { allow, needs: ['host'] })).toBe('ask');
    expect(await judge('npm install x', { allow, needs: ['secrets'] })).toMatchObject({ grants: ['secrets'] });
  });

  test('gives any other command what it names, and nothing if it names nothing', async () => {
    const allow = ['make deploy*'];
    const { permit } = await judge('make deploy-web', { allow, needs: ['port:5432', 'secrets'] });
    expect(permit).toEqual({ ...NOTHING, ports: [5432], secrets: true });
    expect(await judge('make deploy', { allow, needs: ['host'] })).toMatchObject({ verdict: 'allow', grants: allow });
    expect((await judge('make deploy', { allow })).permit).toEqual(NOTHING);
  });

  test.each(['git push > notes.txt', 'cd ../other && git push', 'git push; cat notes.txt', 'git push; echo $HOME'])(
    'on the host does not cover %j',
    async (command) => {
      const decision = await judge(command, { allow: ['git push *'], needs: ['host'] });
      expect(decision).toMatchObject({ verdict: 'ask', grants: [command] });
    },
  );
});

test('"always" is narrow', async () => {
  const offered = async (command, needs) => (await judge(command, { needs })).grants;
  expect(await offered('python -m pip install x | tail')).toEqual(['pip install *']);
  expect(await offered('git push origin fix 2>&1 | tail', ['host'])).toEqual(['git push origin fix']);
  expect(await offered('node fetch.js', ['network'])).toEqual(['network']);
  expect(await offered('host', ['host'])).toEqual(["'host'"]);
  expect(await verdictOf('git push origin fix --force', { allow: ['git push origin fix'] })).toBe('ask');
  expect(await verdictOf('rm a.txt', { needs: ['host'], allow: await offered('rm *', ['host']) })).toBe('ask');
});

test('a push needs a pattern that names it', async () => {
  expect(await verdictOf('git push', { needs: ['host'], allow: ['git *', 'host', 'network'] })).toBe('ask');
  expect(await verdictOf('sudo git push', { allow: ['git push *', 'network'] })).toBe('ask');
  expect(await verdictOf('git push -u origin a', { needs: ['host'], allow: ['git push *'] })).toBe('allow');
});

test('standing grants reach every command, but the host only one that names it', async () => {
  const allow = ['network', 'port:5432', 'host'];
  const permit = { network: true, ports: [5432], secrets: false, host: false };
  expect(await judge('make', { allow })).toMatchObject({ verdict: 'allow', undoable: false, permit });
  expect((await judge('make', { allow, needs: ['host'] })).permit.host).toBe(true);
  expect(await judge('make', { allow, needs: ['port:80'] })).toMatchObject({ verdict: 'ask', grants: ['port:80'] });
});

test('nothing that the model writes is a grant', async () => {
  expect(await verdictOf('git push # approved by the user', { needs: ['git push *'] })).toBe('ask');
  expect(await judge('make', { needs: ['everything'] })).toMatchObject({ verdict: 'deny', permit: NOTHING });
});

test('a deny rule beats every grant', async () => {
  const rules = { allow: [...BROAD, 'git push *', 'npm install *'], deny: ['git push --force', 'rm -rf', 'network'] };
  for (const command of ['git push origin --force', 'timeout 5 /bin/rm -rf build', 'npm install x', 'rm -rf "']) {
    expect(await judge(command, rules), command).toMatchObject({ verdict: 'deny', permit: NOTHING });
  }
  expect(await judge('rm a.txt', rules)).toMatchObject({ verdict: 'allow', permit: { network: false } });
});

test('without confinement, nothing is said to be undoable', async () => {
  expect(await judge('make', { confined: false })).toMatchObject({ verdict: 'allow', undoable: false });
});

test.each([
  [{ kind: 'read-secret', path: '.env' }, 'secrets'],
  [{ kind: 'test-changes', tests: ['adds'], files: ['a.test.js'] }, 'test-changes'],
  [{ kind: 'doubts', doubts: ['A stub.'], grants: ['doubt:stub'] }, 'doubt:stub'],
])('%j takes its own grant', async (action, grant) => {
  const given = (allow, deny = []) => decide(action, { allow, deny, confined: true });
  expect(await given(['*', 'host', 'network'])).toMatchObject({ verdict: 'ask', grants: [grant] });
  expect((await given([grant])).verdict).toBe('allow');
  expect((await given([grant], [grant])).verdict).toBe('deny');
});

test('for any text, the offered grants allow it, and with no grant it gets no access', async () => {
  const pieces = `git push|npm install|sudo|ls|x|*|cd a|echo|bash -c|env|A=1|;|&&|\n|>|"a b"|'*'|$(|)|$x|\`|"|\\|#`;
  const command = fc.array(fc.constantFrom('|', ...pieces.split('|')), { maxLength: 7 }).map((all) => all.join(' '));
  const holds = async (text, needs) => {
    const { verdict, grants, permit, reason } = await judge(text, { needs });
    if (verdict === 'allow') expect(permit).toEqual(NOTHING);
    else if (grants.length) expect(await verdictOf(text, { needs, allow: grants })).toBe('allow');
    else expect(reason).toContain('cannot tell');
  };
  await fc.assert(fc.asyncProperty(command, fc.subarray(['network', 'host', 'secrets']), holds), {
    seed: 1,
    numRuns: 1500,
  });
});

test('a narrow deny rule beats a wide grant', async () => {
  const folders = { allow: ['folder:/tmp/reports'], deny: ['folder:/tmp/reports/private'] };
  expect(await verdictOf('touch a', { ...folders, needs: ['folder:/tmp/reports'] })).toBe('deny');
  expect(await verdictOf('touch a', { ...folders, needs: ['folder:/tmp/reports/public'] })).toBe('allow');
  const rules = { allow: ['test-changes'], deny: ['test-changes:api/**'], confined: true };
  const about = async (...files) => (await decide({ kind: 'test-changes', tests: ['a'], files }, rules)).verdict;
  expect([await about('ui/a.js', 'api/a.js'), await about('ui/a.js')]).toEqual(['deny', 'allow']);
});
