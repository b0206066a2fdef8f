import * as z from 'zod';
import { plural } from '../../core/text.ts';
import type { Permit } from '../../policy/types.ts';
import { sandboxHint } from '../../sandbox/hint.ts';
import { runOnHost } from '../../sandbox/host.ts';
import { reaches } from '../../sandbox/network/hosts.ts';
import type { CommandOptions, CommandResult } from '../../sandbox/types.ts';
import { defineTool, Refusal, type ToolContext, type ToolResult } from '../tool.ts';
import { plainOutput } from './jobs.ts';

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

const DEFAULT_TIMEOUT_SECONDS = 120;
const KEEP_BYTES = 12_000;
/** Long enough for a server to come up, or to fail at once. */
const STARTUP_SECONDS = 1;

const FETCHES = /\bgit\s+(?:-[cC]\s+\S+\s+)*(?:fetch|pull|ls-remote|remote\s+update)\b([^;&|\n]*)/g;
const CHANGES_GIT = /\bgit\s+(?:-[cC]\s+\S+\s+)*(?:stash|commit|config|branch|tag|switch|checkout\s+-b)\b/;

/** A remote's host, as a grant names it. Whichever way git gets there, it is the same service. */
function hostOf(url: string): string {
  const { host = '', port = '443' } =
    /^(?:[\w+]+:\/\/)?(?:[^@/]*@)?(?<host>[^:/]*)(?::(?<port>\d+)\/)?/.exec(url)?.groups ?? {};
  return `${host}:${port}`;
}

async function execute(
  command: string,
  permit: Permit,
  context: ToolContext,
  options: CommandOptions,
): Promise<CommandResult> {
  const { sandbox } = context.tree;
  if (permit.host) return runOnHost(command, context.checkout, { ...options, withheld: sandbox.spec.withheld });
  const { activated } = await import('../../checks/activate.ts');
  const line = await activated(command, sandbox);
  const fetches = [...command.matchAll(FETCHES)];
  if (!fetches.length || !context.tree.sharesGit()) return sandbox.run(line, { ...options, access: permit });

  const words = fetches.flatMap(([, rest = '']) => rest.replace(/['"]/g, '').split(/\s+/));
  const timeout = AbortSignal.timeout((options.timeoutSeconds ?? DEFAULT_TIMEOUT_SECONDS) * 1000);
  const signal = AbortSignal.any([options.signal ?? context.signal, timeout]);
  const { env, failures } = await context.tree.mirrorRemotes({
    words,
    mayReach: (url) => reaches(permit, hostOf(url)),
    signal,
  });
  const result = await sandbox.run(line, { ...options, env, access: permit });
  const notes = result.exitCode
    ? failures.map((text) => `\n[With the user's own credentials, fetching failed too. ${text}]`)
    : [];
  return { ...result, output: result.output + notes.join('') };
}

async function startJob(command: string, permit: Permit, context: ToolContext, timeout?: number): Promise<ToolResult> {
  const isUp = new AbortController();
  function onListening(port: number, hostPort: number): void {
    const inside = port === hostPort ? '' : ` (port ${port} in the sandbox)`;
    context.notify(`Job ${job.id} serves http://127.0.0.1:${hostPort}${inside}`);
    isUp.abort();
  }
  const job = context.jobs.start(command, async (options) => {
    const result = await execute(command, permit, context, { ...options, timeoutSeconds: timeout, onListening });
    const hint = hintFor(command, result, permit, context);
    if (hint) options.onOutput?.(`[${hint}]`);
    return result;
  });
  await job.wait(STARTUP_SECONDS, context.signal, isUp.signal);
  return { ok: true, output: job.report(), summary: `job ${job.id} ${job.ending ?? 'started'}` };
}

function statusOf({ ending, exitCode }: CommandResult, timeout: number): { summary: string; note?: string } {
  if (ending === 'aborted') return { summary: 'interrupted', note: 'Interrupted.' };
  if (ending === 'timeout') {
    const note = `Killed after ${plural(timeout, 'second')}. If it needs longer, set timeout or background.`;
    return { summary: 'timed out', note };
  }
  return { summary: `exit ${exitCode}`, note: exitCode === 0 ? undefined : `Exit code ${exitCode}.` };
}

/** Such a command exits with 0 whatever came before the pipe. */
const ENDS_IN_PAGER = /2>&1\s*\|\s*(tail|head)\b[^|;&]*$/;

function hintFor(
  command: string,
  { exitCode, output }: CommandResult,
  permit: Permit,
  { tree }: ToolContext,
): string | undefined {
  if (permit.host || (exitCode === 0 && !ENDS_IN_PAGER.test(command))) return undefined;
  // That is how the model's git is kept from what the sandbox fills in.
  if (output.includes('outside of your sparse-checkout definition'))
    return 'LFS files, submodules, encrypted files and paths outside a sparse checkout cannot be changed or moved here. Leave them to the user.';
  const hint = sandboxHint(output, { sandbox: tree.sandbox, access: permit });
  return hint && `${hint} This is no bug in the code. Grants can be asked for in needs.`;
}

function whereItRan(command: string, permit: Permit, { told, tree }: ToolContext): string | undefined {
  if (permit.host) return "This ran in the user's checkout, which has your changes only once they are applied.";
  if (!CHANGES_GIT.test(command) || tree.sharesGit() || told.has('git is private')) return undefined;
  told.add('git is private');
  return 'This git is private: the user gets none of its commits, stashes or branches, only the files as you leave them.';
}

export const shellTool = defineTool({
  name: 'shell',
  schema: z.object({
    command: z.string(),
    timeout: z.number().positive().optional(),
    background: z.boolean().optional(),
    needs: z.array(z.string()).optional(),
  }),
  readOnly: false,
  title: ({ command }) => command,

  async run({ command, timeout, background, needs = [] }, context) {
    const permit = await context.authorize({ kind: 'command', command, needs });
    if (background) return startJob(command, permit, context, timeout);

    const timeoutSeconds = timeout ?? DEFAULT_TIMEOUT_SECONDS;
    const { signal, onOutput } = context;
    const result = await execute(command, permit, context, { timeoutSeconds, signal, onOutput, keepBytes: KEEP_BYTES });
    const { summary, note } = statusOf(result, timeoutSeconds);
    const notes = [
      note,
      result.totalBytes > KEEP_BYTES &&
        `It printed ${plural(result.totalBytes, 'byte')}. For the middle, filter it or send it to a file in $TMPDIR.`,
      hintFor(command, result, permit, context),
      whereItRan(command, permit, context),
    ];
    const lines = [plainOutput(result.output) || '(no output)', ...notes.filter(Boolean).map((text) => `[${text}]`)];
    return { ok: result.ending === 'exited' && result.exitCode === 0, output: lines.join('\n'), summary };
  },
});
