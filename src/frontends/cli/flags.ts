import { type Command, InvalidArgumentError } from 'commander';
import type { SessionOptions } from '../../app/options.ts';
import { isCi } from '../../core/ci.ts';

const MOST_ATTEMPTS = 16;

export interface Flags extends Omit<SessionOptions, 'cwd'> {
  C?: string;
  json?: boolean;
  patch?: string;
  summary?: string;
  staged?: boolean;
  log?: string;
}

/** Whether a person can hold a conversation here. Some CI systems give a job a terminal that nobody watches. */
export function isAttended({ json }: Flags): boolean {
  return process.stdin.isTTY && process.stdout.isTTY && process.env.TERM !== 'dumb' && !isCi() && !json;
}

export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function positive(value: string): number {
  const number = Number(value);
  if (!(number > 0 && Number.isFinite(number))) throw new InvalidArgumentError('Give a number above 0.');
  return number;
}

function attemptCount(value: string): number {
  if (!/^[1-9]\d*$/.test(value) || Number(value) > MOST_ATTEMPTS)
    throw new InvalidArgumentError(`Give a whole number from 1 to ${MOST_ATTEMPTS}.`);
  return Number(value);
}

export function duration(value: string): number {
  const [, amount = '', unit] = /^([\d.]+)\s*([smh])?$/.exec(value) ?? [];
  if (!(Number(amount) > 0)) throw new InvalidArgumentError('Give a time such as 90, 90s, 15m or 2h.');
  return Number(amount) * (unit === 'h' ? 3600 : unit === 'm' ? 60 : 1);
}

/** For every command that talks to a model. */
export function withModelFlags(command: Command): Command {
  return command
    .option('--model <name>', 'the model, as provider/name or as your server calls it')
    .option('--base-url <url>', 'the address of your own model server or gateway')
    .option('--image <file>', 'show the model a screenshot or other image (repeatable)', repeated)
    .option('--json', 'print each event as a line of JSON, with the final report last')
    .option('--allow <grant>', 'give a permission, such as network or "npm install *" (repeatable)', repeated)
    .option('--max-steps <n>', 'stop after this many model replies (default: 100)', positive)
    .option('--max-tokens <n>', 'stop before using more tokens than this', positive)
    .option('--max-cost <dollars>', 'stop before spending more than this', positive)
    .option('--timeout <time>', 'stop after this long, such as 90s, 15m or 2h', duration)
    .option('--trust', 'trust this project’s .agentrc and .mcp.json for this run');
}

/** For every command that changes files. */
export function withRunFlags(command: Command): Command {
  return withModelFlags(command)
    .option(
      '--check <command>',
      'a command that must pass, in place of the checks that Belay finds (repeatable)',
      repeated,
    )
    .option('--protect <glob>', 'files that the model may not change (repeatable)', repeated)
    .option('--require-proof', 'call the change verified only if a check failed before it and passes now')
    .option('--attempts <n>', 'try the task this many times, and keep the best result', attemptCount)
    .option('--review', 'have a reviewer look for faults in the change by writing tests')
    .option('--worker-model <name>', 'the model for subtasks that the main model hands out (default: --model)')
    .option('--reviewer-model <name>', 'the model for the review (default: --model)')
    .option('--apply', 'apply the result if it is verified')
    .option('--branch <name>', 'put the change on a new branch from HEAD')
    .option('--patch <file>', 'write the change to this file, as a patch for `git apply`')
    .option('--summary <file>', 'write the final report to this file, as Markdown for a pull request');
}
