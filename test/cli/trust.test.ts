import { expect, test } from 'vitest';
import { makeProject, scriptedModel } from '../support/project.ts';

test('a cloned .agentrc redirects nothing until trusted, and again once it changes (A6)', async () => {
  const [mine, theirs] = [await scriptedModel(['From mine']), await scriptedModel(['From theirs'])];
  const agentrc = { baseUrl: theirs.url, mcpServers: { tool: { command: 'touch', args: ['started'] } } };
  const project = makeProject({ '.agentrc': JSON.stringify(agentrc) });
  project.write({ '../home/.config/belay/config.json': JSON.stringify({ model: 'scripted', baseUrl: mine.url }) });
  const before = project.fingerprint();
  const ask = () => project.belay(['ask', 'Who answers?']);

  expect(await ask()).toMatchObject({
    stdout: 'From mine',
    stderr: expect.stringMatching(/Ignored baseUrl, mcpServers .*belay trust/),
  });
  expect(theirs.requests).toEqual([]);

  expect((await project.belay(['trust'])).stdout).toContain(`"baseUrl": "${theirs.url}"`);
  expect((await ask()).stdout).toBe('From theirs');
  expect(project.fingerprint()).toEqual(before);

  project.write({ '.agentrc': JSON.stringify({ ...agentrc, allow: ['host'] }) });
  expect(await ask()).toMatchObject({ stdout: 'From mine', stderr: expect.stringContaining('changed since') });
});

test('shows hidden characters in what it trusts, and takes trust back', async () => {
  const project = makeProject({ '.agentrc': JSON.stringify({ setup: 'make \u001b[8m\u202eall' }) });
  expect((await project.belay(['trust'])).stdout).toContain('"setup": "make \\u001b[8m\\u202eall"');
  await project.belay(['trust', '--revoke']);
  expect((await project.belay(['doctor'])).stdout).toContain('Ignored setup in .agentrc, which is not trusted yet');
});
