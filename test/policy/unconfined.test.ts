import { expect, onTestFinished, test, vi } from 'vitest';
import { openEnvironment } from '../../src/app/environment.ts';
import { createSession } from '../../src/app/session.ts';
import { makeProject, scriptedModel } from '../support/project.ts';

test('leave to work unconfined lasts for one conversation, and not for the next', async () => {
  const project = makeProject({ 'a.txt': '' });
  const model = await scriptedModel(Array(4).fill('Nothing to do.'));
  for (const [name, value] of Object.entries({ ...model.env, HOME: project.home })) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  const environment = { ...(await openEnvironment({ cwd: project.root })), confinement: { kind: 'none', remedy: '' } };

  for (const _ of ['first', 'second']) {
    const approve = vi.fn(async () => ({ granted: true }));
    const session = await createSession({ approver: { approve }, conversation: true }, environment);
    for (const text of ['Look', 'Look again']) expect((await session.runTask(text)).outcome).toBe('answered');
    await session.close();
    expect(approve.mock.calls.map(([{ grants }]) => grants)).toEqual([['unconfined']]);
  }
});
