import { expect, test } from 'vitest';
import { makeProject } from '../support/project.ts';
import { switchboard } from '../support/samples.ts';
import { call, done, edit, shell } from '../support/scripted-server.js';

const RULE = 'Never touch the billing code.';
const noisy = (count) => Array.from({ length: count }, (_, step) => shell(`yes output-of-${step} | head -n 300`));
const sizeOf = (request) => JSON.stringify(request).length / 4;

test('old steps fold in batches, while words, plan, lessons and reads of edited files stay', async () => {
  const project = makeProject({ ...switchboard(), 'notes.txt': 'first line\nsecond line\n' });
  project.write({ '.agentrc': '{"checks": ["true"], "contextWindow": 20000}' });
  const { requests, eventsOf, told } = await project.run(
    [
      [
        call('plan', { steps: ['Look around'], constraints: ['Stay small'] }),
        call('rollback', { lesson: 'Tabs matter.' }),
      ],
      [call('read', { path: 'notes.txt' }), edit('notes.txt', 'first', '1st')],
      ...noisy(30),
      call('recall', { step: 3 }),
      done(),
    ],
    ['run', RULE],
  );

  const last = JSON.stringify(requests.at(-2));
  for (const pinned of [RULE, 'Stay small', 'Tabs matter.', 'second line']) expect(last).toContain(pinned);
  expect(last).not.toContain('output-of-0\\n');
  expect(told.at(-1)).toContain('output-of-0\n');
  expect(Math.max(...requests.map(sizeOf))).toBeLessThan(16_000);

  const grew = (request, index) =>
    index === 0 ||
    JSON.stringify(request.messages).startsWith(JSON.stringify(requests[index - 1].messages).slice(0, -1));
  expect(requests.filter((request, index) => !grew(request, index))).toHaveLength(eventsOf('fold').length);
  expect(eventsOf('fold').length).toBeLessThanOrEqual(4);
});

test('an overflow folds the history, and the limit is remembered; with nothing to fold, it says why it stops (M6)', async () => {
  const overflow = (response) => {
    const message =
      "This model's maximum context length is 8000 tokens. However, your messages resulted in 9000 tokens.";
    response.writeHead(400).end(JSON.stringify({ error: { message, code: 'context_length_exceeded' } }));
  };
  const replies = [edit('state.txt', 'bad', 'ok'), ...noisy(16), done()];
  let overflows = 0;
  const smallServer = (request, response) => {
    if (sizeOf(request) <= 8000) return replies.shift();
    overflows++;
    overflow(response);
  };
  expect((await makeProject(switchboard('bad')).run([smallServer])).exitCode).toBe(0);
  expect(overflows).toBe(1);

  const hopeless = await makeProject(switchboard()).run([(_, response) => overflow(response)]);
  expect([hopeless.exitCode, hopeless.receipt.reason]).toEqual([6, expect.stringMatching(/context/i)]);
});
