import * as z from 'zod';
import type { Parts } from '../agent/parts.ts';
import { isOpen } from '../agent/state/team.ts';
import { prompt } from '../core/prompts.ts';
import { plural } from '../core/text.ts';
import { defineTool, Refusal } from '../tools/tool.ts';
import type { Assignment } from './roster.ts';

const MOST_TASKS = 32;
const list = z.array(z.string().trim().min(1)).optional();
const id = z.coerce.string().refine((name) => /^[\p{L}\p{N}_.-]{1,40}$/u.test(name), 'must be one short word');

/** `wanted`, or that with a number if the task has had a member of that name. */
function freeName(wanted: string, taken: string[]): string {
  let name = wanted;
  for (let number = 2; taken.includes(name); number += 1) name = `${wanted}-${number}`;
  return name;
}

export const delegateTool = ({ task, approvals, workspace }: Parts<'task' | 'approvals' | 'workspace'>) =>
  defineTool({
    name: 'delegate',
    schema: z.object({
      tasks: z
        .array(
          z.object({ id, goal: z.string().trim().min(1), files: list, after: z.array(id).optional(), accept: list }),
        )
        .refine(({ length }) => length >= 1 && length <= MOST_TASKS, `must hold 1 to ${MOST_TASKS} tasks`),
    }),
    readOnly: false,
    title: ({ tasks }) => tasks.map((each) => each.id).join(', '),

    async run({ tasks }) {
      const { anchored, faultIn } = await import('./assignments.ts');
      const refuse = (reason: string) => new Refusal(prompt('team/refused', { reason }));
      const earlier = task.state.team.members;
      const taken = earlier.map(({ member }) => member);
      const names = new Map<string, string>();
      for (const each of tasks) {
        if (names.has(each.id)) throw refuse(`Two tasks have the id ${each.id}.`);
        names.set(each.id, freeName(each.id, [...taken, ...names.values()]));
      }
      const nameOf = (wanted: string) => {
        const name = names.get(wanted) ?? taken.find((each) => each === wanted);
        if (!name) throw refuse(`"after" names ${wanted}, and no task has that id.`);
        return name;
      };
      const assignments = tasks.map(
        ({ id, goal, files = [], after = [], accept = [] }): Assignment => ({
          member: nameOf(id),
          role: files.length ? 'worker' : 'explorer',
          goal,
          files: files.map(anchored),
          after: after.map(nameOf),
          accept: files.length ? accept : [],
        }),
      );

      const paths = await (await workspace).history.listFiles(task.head.commit);
      const fault = faultIn([...earlier.filter(isOpen), ...assignments], paths);
      if (fault) throw refuse(fault);
      for (const { accept } of assignments) await approvals.assertAcceptable(accept);
      for (const assignment of assignments) task.record({ type: 'assign', ...assignment });
      const output = prompt('team/delegated', { names: [...names.values()].join(', ') });
      return { ok: true, output, summary: plural(tasks.length, 'task') };
    },
  });
