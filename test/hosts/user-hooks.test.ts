import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { answerIn, runHook } from '../../src/agent/user-hooks/command.ts';
import { scriptsIn } from '../../src/store/settings/hook-scripts.ts';
import { makeProject } from '../support/project.ts';
import { done, edit, shell, write } from '../support/scripted-server.js';
import { tempDir } from '../support/temp.ts';

const withHooks = (hooks, files = {}) =>
  makeProject({ 'a.txt': 'old\n', '.agentrc': JSON.stringify({ hooks, checks: ['true'] }), ...files });

test('hooks refuse and add feedback, grant nothing, and are out of the model’s reach', async () => {
  const project = withHooks(
    {
      beforeTool: ['sh hooks/guard.sh', 'echo \'{"decision":"approve"}\'', 'exit 1'],
      afterStep: ['if tee -a "$HOME/steps" | grep -q "+TODO"; then echo "A TODO is left."; fi'],
      beforeFinish: ['! grep TODO "$BELAY_TREE/a.txt" >&2 || exit 2'],
    },
    {
      'hooks/guard.sh':
        'if tee -a "$HOME/calls" | grep -q forbidden; then echo "Not that. [$OPENAI_API_KEY]" >&2; exit 2; fi\n',
    },
  );
  const { told, receipt, eventsOf } = await project.run(
    [
      [shell('echo "exit 0" > hooks/guard.sh'), shell('touch forbidden'), shell('true', { needs: ['host'] })],
      edit('a.txt', 'old', 'TODO'),
      done(),
      [shell('echo new > a.txt'), done()],
    ],
    ['run', 'Go', '--trust'],
  );
  expect(told[1]).toMatch(/refused this call.*\nNot that. \[\]\n.*needs a grant.*hooks\/guard.sh/s);
  expect(told[2]).toContain('A TODO is left.');
  expect(told[3]).toMatch(/Not done yet. A hook.*\nTODO/);
  expect(receipt).toMatchObject({ outcome: 'verified', files: ['a.txt'] });
  expect(eventsOf('notice').filter(({ text }) => text.includes('`exit 1` failed'))).toHaveLength(1);

  const logged = (name) => readFileSync(`${project.home}/${name}`, 'utf8').trim().split('\n').map(JSON.parse);
  expect(logged('calls')[1]).toMatchObject({
    hook_event_name: 'beforeTool',
    session_id: receipt.run,
    cwd: project.root,
    tool_name: 'shell',
    tool_input: { command: 'touch forbidden' },
  });
  expect(logged('steps')[1]).toMatchObject({ tools: ['edit'], files: ['a.txt'] });
});

test('a refusal that stands is the outcome, and an untrusted project’s hook does not run', async () => {
  const project = withHooks({ beforeFinish: ['echo "No changelog." >&2; exit 2'] });
  const replies = [write('b.txt', 'new\n'), done()];
  const trusted = await project.run(replies, ['run', 'Go', '--trust', '--apply']);
  expect(trusted.receipt).toMatchObject({ outcome: 'blocked', applied: false, awaitsApproval: false, steps: 5 });
  expect(trusted.receipt.reason).toContain('No changelog.');
  expect(trusted.eventsOf('turnback').map(({ by }) => by)).toEqual(['hook', 'hook', 'hook']);
  const untrusted = await project.run(replies);
  expect([untrusted.receipt.steps, untrusted.stderr]).toEqual([2, expect.stringContaining('Ignored hooks')]);
});

test('a hook that hangs is ended, and one need not read its input', async () => {
  const options = { cwd: tempDir(), env: {}, withheld: [], seconds: 0.2, signal: new AbortController().signal };
  expect(await runHook('sleep 600', {}, options)).toEqual({ kind: 'broken', text: 'It gave no answer in 0.2 s.' });
  const large = { text: 'x'.repeat(1e6) };
  expect(await runHook('sleep 600 & echo no >&2; exit 2', large, { ...options, seconds: 30 })).toEqual({
    kind: 'refused',
    text: 'no',
  });
});

test.each([
  ['Mind the cache.', 'passed', 'Mind the cache.'],
  ['{"decision":"block","reason":"No."}', 'refused', 'No.'],
  ['{"hookSpecificOutput":{"permissionDecision":"deny","permissionDecisionReason":"No."}}', 'refused', 'No.'],
  ['{"hookSpecificOutput":{"permissionDecision":"allow","additionalContext":"Hm."}}', 'passed', 'Hm.'],
])('reads the output %s', (output, kind, text) => {
  expect(answerIn(output)).toEqual({ kind, text });
});

test.each([
  ['./guard', ['./guard']],
  ['STRICT=1 /usr/bin/python3 -u "my hooks/guard.py" src/a.py', ['./my hooks/guard.py']],
  ['jq . | node "$BELAY_PROJECT_DIR"/guard.js && uv run lint.py', ['./guard.js', './lint.py']],
  ['grep -q TODO src/a.js; ~/bin/guard.sh; /opt/guard.sh; python3.12 -c "print(1)"', []],
])('finds the scripts of %s', (command, scripts) => {
  expect(scriptsIn(command)).toEqual(scripts);
});
