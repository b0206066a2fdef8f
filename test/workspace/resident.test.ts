import { expect, onTestFinished, test } from 'vitest';
import { ResidentShell } from '../../src/workspace/resident.ts';
import { tempDir } from '../support/temp.ts';

function openShell(prefix) {
  const shell = new ResidentShell({ cwd: tempDir(), env: { PATH: process.env.PATH }, prefix });
  onTestFinished(() => shell.close());
  return shell;
}

test('any bytes and any arguments pass through as they are', async () => {
  const shell = openShell();
  const bytes = Buffer.from(Array.from({ length: 200_000 }, (_, at) => (at + 45) % 256));
  const word = `it's "$HOME" \`true\` %s \\n\n*`;
  const [copy, said, nothing] = await Promise.all([
    shell.run('cat', [], bytes),
    shell.run('printf', ['%s', word]),
    shell.run('cat', []),
  ]);
  expect([copy.equals(bytes), said.toString(), nothing.length]).toEqual([true, word, 0]);
});

test('a failure says why, and a shell that has died is replaced', async () => {
  const shell = openShell();
  await expect(shell.run('sh', ['-c', 'echo no room >&2; exit 3'])).rejects.toThrow('failed: no room');
  await expect(shell.run('sh', ['-c', 'kill -9 $PPID'])).rejects.toThrow('failed');
  expect((await shell.run('echo', ['again'])).toString()).toBe('again\n');
  await expect(openShell(['no-such-confinement']).run('true', [])).rejects.toThrow('failed');
});
