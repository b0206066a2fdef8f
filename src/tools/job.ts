import * as z from 'zod';
import { defineTool, Refusal } from './tool.ts';

const LONGEST_WAIT_SECONDS = 600;

export const jobTool = defineTool({
  name: 'job',
  schema: z.object({ id: z.number(), wait: z.number().optional(), stop: z.boolean().optional() }),
  readOnly: false,
  title: ({ id, stop }) => (stop ? `stop ${id}` : String(id)),

  async run({ id, wait = 0, stop }, { jobs, signal }) {
    const job = jobs.find(id);
    if (!job) throw new Refusal(`There is no job ${id}. Start one with shell and background: true.`);
    if (wait > 0) await job.wait(Math.min(wait, LONGEST_WAIT_SECONDS), signal);
    if (stop) await job.stop();
    return { ok: true, output: job.report(), summary: job.ending ?? 'running' };
  },
});
