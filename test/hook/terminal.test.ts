import { expect, onTestFinished, test } from 'vitest';
import { needs } from '../support/programs.ts';
import { launcher } from '../support/project.ts';
import { startInTerminal } from '../support/terminal.js';
import { mend, repository, state } from './support.ts';

test('on a terminal it shows the fix and asks; what was typed ahead is no answer', async () => {
  const repo = repository();
  await repo.install();
  await repo.useModel(mend);
  repo.stage({ 'state.txt': state('bad') });

  async function commit(answer) {
    const terminal = startInTerminal('git', ['commit', '-qm', 'work'], {
      cwd: repo.root,
      env: { ...process.env, ...repo.env },
    });
    onTestFinished(() => terminal.kill('SIGKILL'));
    terminal.type('y\ry');
    await terminal.until('Add it to the commit? [y/N]');
    expect(terminal.text()).toContain('+ok mended');
    terminal.enter(answer);
    return terminal.exit();
  }

  expect(await commit('')).toBe(1);
  expect(repo.read('state.txt')).toBe(state('bad'));
  expect(await commit('y')).toBe(0);
  expect(repo.committed('state.txt')).toBe(state('ok mended'));
});

test('asks nothing on a terminal that a hook manager has put in between (P7)', async (context) => {
  needs(context, 'ps');
  const repo = repository();
  const manager = `import { startInTerminal } from '${new URL('../support/terminal.js', import.meta.url)}';
    const terminal = startInTerminal(process.execPath, ['${launcher}', 'fix', '--staged'], { env: process.env });
    process.exitCode = await terminal.exit();
    console.log(terminal.text());`;
  repo.write({ '../manager.mjs': manager });
  repo.script('.git/hooks/pre-commit', '#!/bin/sh\nnode ../manager.mjs\n');
  await repo.useModel(mend);
  repo.stage({ 'state.txt': state('bad') });

  const { all } = await repo.sh('git commit -qm work');
  expect(all).toContain('The fix is not applied');
  expect(all).not.toContain('[y/N]');
});
