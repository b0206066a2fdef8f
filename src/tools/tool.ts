import type * as z from 'zod';
import type { ToolSpec } from '../model/types.ts';
import type { Action, Permit } from '../policy/types.ts';
import type { Redactor } from '../secrets/redactor.ts';
import type { Picture } from '../store/images.ts';
import type { ModelTree } from '../workspace/types.ts';
import type { Jobs } from './shell/jobs.ts';

export interface ToolResult {
  /** False if the call was refused or went wrong. The run goes on either way. */
  ok: boolean;
  /** For the model: what changed, what was left out and how to get it. */
  output: string;
  /** For people: a few words, such as "42 lines" or "exit 1". */
  summary: string;
  /** For people: the unified diff of an edit. */
  diff?: string;
  /** For the model, if it takes images. Each is judged by its content; what is wrong with one is added to `output`. */
  images?: Picture[];
}

/** Thrown by a tool to answer the model with what is wrong and what to do instead. */
export class Refusal extends Error {
  /** For people, where they have already read the reason. */
  summary?: string;
}

/** A web page, in the parts that the model reads it in. */
export interface Page {
  given: string;
  source: string;
  status: number;
  parts: string[];
  /** Says that the end of the page was not read. */
  cut: string;
}

/** What tools keep from one call to the next, for as long as the run. */
export interface ToolMemory {
  jobs: Jobs;
  /** A hash of each file as the model last read or wrote it, by path from the root. */
  seen: Map<string, string>;
  /** The pages last fetched. A later part comes from here, so that parts fit together and ask nothing. */
  pages: Page[];
  /** Hints that the model has had, and need not hear again. */
  told: Set<string>;
}

export interface ToolContext extends ToolMemory {
  tree: ModelTree;
  /** The user's real checkout. An absolute path into it means the same file in the tree. */
  checkout: string;
  signal: AbortSignal;
  isSecretFile(path: string): boolean;
  /** Results are redacted as they are recorded. This is for text that is cut, saved or sent elsewhere first. */
  redactor: Redactor;
  /** Asks the policy, and the user if need be. Throws a `Refusal` that says why not. */
  authorize(action: Action): Promise<Permit>;
  /** Throws a `Refusal` if the path is protected. */
  assertUnprotected(path: string): void;
  /** Shows a running command's output to the user. */
  onOutput(text: string): void;
  notify(text: string): void;
}

/** Its description is in `core/prompts/tools.ts`, unless it brings its own `spec`. */
export interface Tool<Args = unknown> {
  name: string;
  schema: z.ZodType<Args>;
  spec?: ToolSpec;
  /** `null` is a value to it. For other tools, it stands for an argument that is left out. */
  takesNull?: boolean;
  /** Calls that only read run side by side, and need no checkpoint. */
  readOnly: boolean;
  /** What the call acts on, for people: a path, a pattern, a command. */
  title(args: Args): string;
  run(args: Args, context: ToolContext): Promise<ToolResult>;
}

export function defineTool<Args>(tool: Tool<Args>): Tool<Args> {
  return tool;
}
