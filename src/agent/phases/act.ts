import * as z from 'zod';
import { BelayError, messageOf } from '../../core/errors.ts';
import type { EventOf, ToolCall } from '../../core/events.ts';
import { prompt } from '../../core/prompts.ts';
import { oneLine } from '../../core/text.ts';
import { Refusal, type Tool, type ToolContext } from '../../tools/tool.ts';
import { withStoredImages } from '../context/attach.ts';
import type { LoopHooks } from '../hooks.ts';
import type { Parts } from '../parts.ts';

type ActParts = Parts<'run' | 'task' | 'approvals' | 'workspace'>;

/** Runs the next write, or all the reads that come next, side by side. */
export async function act(
  parts: ActParts,
  hooks: Pick<Required<LoopHooks>, 'tools' | 'unlistedTool' | 'beforeTool' | 'afterTool'>,
): Promise<void> {
  const { run, task } = parts;
  const contextOf = await toolContexts(parts);
  const tools = hooks.tools();
  const toolOf = ({ name }: ToolCall) => tools.find((tool) => tool.name === name) ?? hooks.unlistedTool(name);

  const inputs = new Map<ToolCall, unknown>();

  /** Whatever is wrong with a call becomes its result. Only the machine's failure ends the task. */
  async function perform(call: ToolCall): Promise<Omit<EventOf<'tool'>, 'type'>> {
    const { id, name } = call;
    const live = task.recorder.redactor.stream((text) => task.recorder.show({ type: 'output', text }));
    const [tool, context] = [toolOf(call), { ...contextOf(call), onOutput: live.write }];
    let title = '';
    try {
      if (!tool) throw new Refusal(prompt('unknown-tool', { name, tools: tools.map((each) => each.name).join(', ') }));
      const args = parseArguments(tool, call.arguments);
      title = tool.title(args);
      await hooks.beforeTool({ ...call, input: args }, context);
      inputs.set(call, args);
      task.record({ type: 'call', id, name, title });
      return { id, name, title, ...withStoredImages(await tool.run(args, context), run.images) };
    } catch (error) {
      if (error instanceof BelayError && !task.signal.aborted) throw error;
      const output = task.signal.aborted ? prompt('call-interrupted') : messageOf(error);
      const summary = (error instanceof Refusal && error.summary) || oneLine(output.split('\n')[0] ?? '', 160);
      return { id, name, title, ok: false, output, summary };
    } finally {
      live.end();
    }
  }

  const calls = task.state.openCalls.map((open) => task.rawCalls.find(({ id }) => id === open.id) ?? open);
  const firstWrite = calls.findIndex((call) => !toolOf(call)?.readOnly);
  const batch = firstWrite === -1 ? calls : calls.slice(0, Math.max(firstWrite, 1));
  for (const result of await Promise.all(batch.map(perform))) task.record({ type: 'tool', ...result });
  for (const call of task.signal.aborted ? [] : batch) await hooks.afterTool({ ...call, input: inputs.get(call) });
}

function parseArguments(tool: Tool, json: string): unknown {
  let value: unknown;
  try {
    // Models often send null for an argument that they mean to leave out.
    value = JSON.parse(json.trim() || '{}', tool.takesNull ? undefined : (_, field) => field ?? undefined);
  } catch (error) {
    throw new Refusal(prompt('bad-json', { error: messageOf(error) }));
  }
  const parsed = tool.schema.safeParse(value);
  if (!parsed.success)
    throw new Refusal(prompt('bad-arguments', { name: tool.name, issues: z.prettifyError(parsed.error) }));
  return parsed.data;
}

async function toolContexts({
  run,
  task,
  approvals,
  workspace: opening,
}: ActParts): Promise<(call: ToolCall) => Omit<ToolContext, 'onOutput'>> {
  const { project, secrets } = run.environment;
  const { redactor } = secrets;
  const workspace = await opening;
  const tree = await workspace.tree();
  return (call) => ({
    ...run.toolMemory,
    tree,
    checkout: project.root,
    signal: task.signal,
    isSecretFile: secrets.isSecretFile,
    redactor,
    authorize: (action) => approvals.authorize(action, call.id),
    assertUnprotected(path) {
      if (workspace.rules.protection()(path)) throw new Refusal(prompt('refused-protected', { path }));
    },
    notify: (text) => task.notify(text),
  });
}
