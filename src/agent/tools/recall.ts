import * as z from 'zod';
import type { RunEvent } from '../../core/events.ts';
import { defineTool, Refusal } from '../../tools/tool.ts';
import type { StepContext } from './context.ts';

function* textsOf(step: number, events: Iterable<RunEvent>): Generator<string> {
  let current = 0;
  for (const event of events) {
    if (event.type === 'reply') current += 1;
    if (current > step) return;
    if (current < step) continue;
    if (event.type === 'reply' && event.text.trim()) yield `You said: ${event.text}`;
    if (event.type === 'tool') yield `${event.name} ${event.title}\n${event.output}`;
  }
}

export const recallTool = defineTool({
  name: 'recall',
  schema: z.object({ step: z.int().min(1) }),
  readOnly: true,
  title: ({ step }) => `step ${step}`,

  async run({ step }, { task }: StepContext) {
    const { journal, history } = task.run.recorder;
    if (step > history.latest.number)
      throw new Refusal(`There is no step ${step}. The latest is ${history.latest.number}.`);
    const output = [...textsOf(step, journal.events())].join('\n\n');
    return { ok: true, output: output || 'That step was empty.', summary: '' };
  },
});
