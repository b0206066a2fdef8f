// How features plug into the loop.
import type { Checkpoint } from '../checks/step-checks.ts';
import type { Receipt, ToolCall } from '../core/events.ts';
import type { Verdict } from '../proof/types.ts';
import type { Tool, ToolContext } from '../tools/tool.ts';

export interface EndedStep {
  /** Undefined if the step changed no file. */
  checkpoint?: Checkpoint;
  /** The names of the tools that it called. */
  tools: string[];
}

export interface LoopHooks {
  /** The tools that the next request offers. */
  tools?(): Tool[];
  /** A tool that answers to its name, though the request did not list it. */
  unlistedTool?(name: string): Tool | undefined;
  beforeRequest?(): Promise<void> | void;
  /** It may throw a `Refusal`, which becomes the call's result. `input` is what the tool would get. */
  beforeTool?(call: ToolCall & { input: unknown }, context: ToolContext): Promise<void> | void;
  /** Its result is recorded, and the next call has not begun. `input` is undefined if the tool never ran. */
  afterTool?(call: ToolCall & { input: unknown }): Promise<void> | void;
  /** The step's files are checkpointed, and its checks have not run yet. */
  afterStep?(step: EndedStep): Promise<void> | void;
  /** The model says that it is done. This is the last chance to change the tree, or to send the work back. */
  beforeFinish?(): Promise<void> | void;
  /** Gives the verdict or a lower one, or nothing if it has started work that the verdict must wait for. */
  afterVerdict?(verdict: Verdict): Verdict | undefined;
  /** Runs the members that are open, until none is. */
  runTeam?(): Promise<void>;
  /** The outcome is decided. What it gives goes on the receipt. */
  afterTask?(): Promise<Partial<Receipt> | undefined> | undefined;
}

/** One set of hooks that calls each feature's, in order. */
export function combineHooks(all: LoopHooks[]): Required<LoopHooks> {
  async function inTurn(call: (hooks: LoopHooks) => unknown): Promise<void> {
    for (const hooks of all) await call(hooks);
  }
  return {
    tools: () => all.flatMap((hooks) => hooks.tools?.() ?? []),
    unlistedTool: (name) => all.map((hooks) => hooks.unlistedTool?.(name)).find(Boolean),
    beforeRequest: () => inTurn((hooks) => hooks.beforeRequest?.()),
    beforeTool: (call, context) => inTurn((hooks) => hooks.beforeTool?.(call, context)),
    afterTool: (call) => inTurn((hooks) => hooks.afterTool?.(call)),
    afterStep: (step) => inTurn((hooks) => hooks.afterStep?.(step)),
    beforeFinish: () => inTurn((hooks) => hooks.beforeFinish?.()),
    afterVerdict: (verdict) =>
      all.reduce<Verdict | undefined>(
        (last, hooks) => (last && hooks.afterVerdict ? hooks.afterVerdict(last) : last),
        verdict,
      ),
    runTeam: () => inTurn((hooks) => hooks.runTeam?.()),
    async afterTask() {
      const additions = {};
      await inTurn(async (hooks) => Object.assign(additions, await hooks.afterTask?.()));
      return additions;
    },
  };
}
