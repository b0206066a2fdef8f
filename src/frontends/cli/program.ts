import { readFileSync } from 'node:fs';
import { Argument, Command, CommanderError, Option } from 'commander';
import { assetPath } from '../../core/assets.ts';
import { BelayError, explained } from '../../core/errors.ts';
import { exitCodes, USAGE_EXIT_CODE } from '../../core/outcome.ts';
import { defused, printable } from '../../core/text.ts';
import { duration, type Flags, isAttended, positive, repeated, withModelFlags, withRunFlags } from './flags.ts';
import { refuseMistyped, refuseStrayFlags } from './mistyped.ts';

/** A command's module gives its exit code, or nothing for 0. */
type Handler<Flags> = (args: string[], flags: Flags) => Promise<number | undefined>;

/** Loads a command's code only when it runs. */
function lazily<Flags>(load: () => Promise<Handler<Flags>>) {
  return async function (this: Command): Promise<void> {
    process.exitCode = await (await load())(this.args, this.optsWithGlobals() as Flags);
  };
}

function examples(...commands: string[]): string {
  return `\nExample${commands.length > 1 ? 's' : ''}:\n${commands.map((line) => `  ${line}`).join('\n')}`;
}

const QUOTE_IT = 'If it is a task, put it in quotes: belay "fix the pager"\n';

const NAME_BASE = 'A revision follows --base: belay verify --base HEAD~1\n';

export const program = new Command('belay')
  .description('A coding agent that proves its work and never loses yours.')
  .version(JSON.parse(readFileSync(assetPath('package.json'), 'utf8')).version)
  .argument('[task...]', 'start a conversation with this task (the flags of `run` work here too)')
  .option('-C <dir>', 'work in this folder')
  .hook('preAction', refuseStrayFlags)
  .exitOverride()
  .configureOutput({
    outputError: (text, write) => write(text.includes('too many arguments') ? text + QUOTE_IT : text),
  })
  .showHelpAfterError('(--help shows the usage)')
  .addHelpText('after', examples('belay', 'belay run "Fix the off-by-one in the pager" --apply', 'belay demo'))
  .action(
    lazily(async () => {
      refuseMistyped(program.args, ['help', ...program.commands.map((each) => each.name())]);
      return isAttended(program.opts())
        ? (await import('./commands/chat.ts')).chat
        : (await import('./commands/run.ts')).run;
    }),
  );
// The flags of a conversation are those of `run`. Listed here too, they would push the commands off the screen.
const ownFlags = program.options.length;
for (const option of withRunFlags(program).options.slice(ownFlags)) option.hideHelp();

function command(usage: string, description: string, ...sample: string[]): Command {
  return program
    .command(usage)
    .description(description)
    .addHelpText('after', examples(...sample));
}

program.commandsGroup('Work:');

withRunFlags(
  command(
    'run [task...]',
    'do a task without asking you anything; reads standard input if there is no task, or its last word is a dash',
    'belay run "Add a --quiet flag" --apply',
    'belay run --json < task.md',
  ),
).action(lazily(async () => (await import('./commands/run.ts')).run));

withModelFlags(
  command(
    'ask [question...]',
    'answer a question without changing anything',
    'belay ask "Where are retries set?"',
    'belay ask "What does this error mean?" - < error.log',
  ),
).action(lazily(async () => (await import('./commands/ask.ts')).ask));

withRunFlags(
  command(
    'fix',
    'make the failing tests and other checks pass',
    'belay fix --apply',
    'belay fix --staged',
    'belay fix --log job.log --branch fix-build --summary summary.md',
  ),
)
  .option('--staged', 'run the quick checks on what git is about to commit, and fix what fails')
  .option('--log <file>', 'show the model the log of a failed CI job (- reads standard input)')
  .action(
    lazily(
      async () => async (args: string[], flags: Flags) =>
        flags.staged
          ? (await import('../precommit/hook.ts')).fixStaged(flags)
          : (await import('./commands/fix.ts')).fix(args, flags),
    ),
  );

command(
  'verify',
  'judge your own change by running the checks (needs no model)',
  'belay verify',
  'belay verify --base main --require-proof',
  'belay verify --base main --review --task "Charge for each started kilo"',
)
  .option(
    '--base <rev>',
    'compare your files with this commit, or with the point where they left this branch (default: HEAD)',
  )
  .option(
    '--check <command>',
    'a command that must pass, in place of the checks that Belay finds (repeatable)',
    repeated,
  )
  .option('--allow <grant>', 'give a permission, such as test-changes or known-failures (repeatable)', repeated)
  .option('--require-proof', 'call the change verified only if a check failed before it and passes now')
  .option('--trust', 'trust this project’s .agentrc this time only')
  .option('--summary <file>', 'write the final report to this file, as Markdown for a pull request')
  .option('--json', 'print the final report as JSON')
  .option('--rerun', 'run the checks even if this very change was proved within the hour')
  .option('--hook <agent>', 'act as this agent’s stop hook (`belay hook install --agent` sets that up)')
  .option('--review', 'have a model look for faults in the change by writing tests')
  .option('--task <text>', 'tell the review what the change is meant to do (default: its commit messages)')
  .option('--model <name>', 'the model for the review')
  .option('--base-url <url>', 'the address of your own model server or gateway')
  .option('--max-steps <n>', 'stop the review after this many model replies (default: 100)', positive)
  .option('--max-tokens <n>', 'stop the review before it uses more tokens than this', positive)
  .option('--max-cost <dollars>', 'stop the review before it spends more than this', positive)
  .option('--timeout <time>', 'stop the review after this long, such as 90s, 15m or 2h', duration)
  .configureOutput({
    outputError: (text, write) => write(text.includes('too many arguments') ? text + NAME_BASE : text),
  })
  .action(
    lazily(
      async () => async (args: string[], flags: Flags & { hook?: string }) =>
        flags.hook === undefined
          ? (await import('./commands/verify.ts')).verify(args, flags)
          : (await import('../stop-hook/hook.ts')).answerHook(flags.hook, flags),
    ),
  );

withRunFlags(
  command(
    'resume [run] [message...]',
    'go on with a run that stopped',
    'belay resume',
    'belay resume k3f "Use the v2 API" --max-steps 200',
  ),
).action(lazily(async () => (await import('./commands/resume.ts')).resume));

command('acp', 'work inside an editor, over the Agent Client Protocol', 'belay acp')
  .option('--model <name>', 'the model, as provider/name or as your server calls it')
  .option('--base-url <url>', 'the address of your own model server or gateway')
  .option('--allow <grant>', 'give a permission, such as network or "npm install *" (repeatable)', repeated)
  .option(
    '--check <command>',
    'a command that must pass, in place of the checks that Belay finds (repeatable)',
    repeated,
  )
  .option('--max-steps <n>', 'stop a task after this many model replies (default: 100)', positive)
  .option('--max-cost <dollars>', 'stop a task before spending more than this', positive)
  .option('--trust', 'trust the settings of each project that the editor opens')
  .action(lazily(async () => (await import('../acp/server.ts')).serve));

program.commandsGroup('Results:');

command(
  'diff [run]',
  'show a run’s change, or print it as a patch when piped',
  'belay diff',
  'belay diff k3f > fix.patch',
).action(lazily(async () => (await import('./commands/diff.ts')).diff));

command('approve [run]', 'accept the changed tests and suspected shortcuts that hold up a run', 'belay approve')
  .option('--summary <file>', 'write the final report to this file, as Markdown for a pull request')
  .option('--json', 'print the final report as JSON')
  .action(lazily(async () => (await import('./commands/approve.ts')).approve));

command('apply [run]', 'merge a run’s change into your files', 'belay apply', 'belay apply k3f --commit')
  .option('--commit', 'also commit the change, without your other work')
  .option('--branch <name>', 'put the change on a new branch from HEAD, and leave your files alone')
  .option('-m, --message <text>', 'the commit message (default: the run’s summary)')
  .option('--ignored', 'also write the run’s new files that git ignores')
  .option('--install', 'then install the dependencies that the change needs, outside the sandbox')
  .option('--rewrite-pushed', 'agree to rewrite commits that are already pushed')
  .option('--no-verify', 'make the run’s commits without your git hooks')
  .option('--json', 'print the `applied` event')
  .action(lazily(async () => (await import('./commands/apply.ts')).apply));

command('undo [run]', 'take an applied change out of your files again', 'belay undo')
  .option('--json', 'print the `undone` event')
  .action(lazily(async () => (await import('./commands/undo.ts')).undo));

command('runs', 'list this project’s runs', 'belay runs', 'belay runs --stats')
  .option('--stats', 'show totals of outcomes, cost, failing tools and verified work that you kept')
  .option('--json', 'print one line of JSON for each run, or one for the totals')
  .action(lazily(async () => (await import('./commands/runs.ts')).runs));

command('show [run]', 'show what a run did, and how it ended', 'belay show k3f', 'belay show --html run.html')
  .option('--team', 'also show the steps of its workers, attempts and reviewers')
  .option('--html <file>', 'write the run to this file as a web page, with secrets hidden')
  .option('--json', 'print each of the run’s events as a line of JSON')
  .action(lazily(async () => (await import('./commands/show.ts')).show));

command(
  'export [runs...]',
  'print runs as chat transcripts or patches, with secrets hidden',
  'belay export --all > runs.jsonl',
  'belay export k3f --format patch > fix.patch',
)
  .addOption(
    new Option('--format <name>', 'chat gives JSON Lines for fine-tuning, and patch gives commits for `git am`')
      .choices(['chat', 'patch'])
      .default('chat'),
  )
  .option('--all', 'export every stored run, the oldest first')
  .action(lazily(async () => (await import('./commands/export.ts')).exportRuns));

command(
  'clean [runs...]',
  'free disk space, but keep unapplied changes unless you name their runs',
  'belay clean',
  'belay clean k3f',
)
  .option('--all', 'also remove recently applied runs, which you then cannot undo')
  .action(lazily(async () => (await import('./commands/clean.ts')).clean));

program.commandsGroup('Set-up:');

withModelFlags(command('demo', 'watch a run on a sample project (needs no key)', 'belay demo')).action(
  lazily(async () => (await import('./commands/demo.ts')).demo),
);

command('doctor', 'find problems with git, the sandbox, the model or the checks', 'belay doctor --ping')
  .option('--model <name>', 'examine this model')
  .option('--base-url <url>', 'examine this server')
  .option('--allow <grant>', 'examine as if you had given this permission (repeatable)', repeated)
  .option('--trust', 'examine as if this project’s .agentrc were trusted')
  .option('--ping', 'send the model one small request')
  .action(lazily(async () => (await import('./commands/doctor.ts')).doctor));

command('init', 'run the project’s checks once, and write them and their failures to .agentrc', 'belay init')
  .option('--check <command>', 'write this check in place of the detected ones (repeatable)', repeated)
  .option('--allow <grant>', 'give the checks a permission this time, such as network (repeatable)', repeated)
  .option('--trust', 'trust this project’s .agentrc for this run of the checks')
  .action(lazily(async () => (await import('./commands/init.ts')).init));

const agentFlag = (does: string) => new Option('--agent <name>', does).choices(['claude', 'codex', 'gemini', 'cursor']);

const hook = command(
  'hook',
  'have Belay check each commit, or another agent’s work',
  'belay hook install',
  'belay hook install --agent claude',
  'belay hook uninstall',
);
hook
  .command('install')
  .description('run `belay fix --staged` at each commit, and keep your other hooks')
  .addHelpText(
    'after',
    examples('belay hook install', 'belay hook install --apply', 'belay hook install --agent claude'),
  )
  .option('--apply', 'add a verified fix to the commit without asking')
  .addOption(agentFlag('check this agent’s work whenever it says that it is done, instead of each commit'))
  .action(lazily(async () => (await import('./commands/hook.ts')).install));
hook
  .command('uninstall')
  .description('remove the hook, and put back what was there')
  .addHelpText('after', examples('belay hook uninstall', 'belay hook uninstall --agent claude'))
  .addOption(agentFlag('remove this agent’s stop hook instead'))
  .action(lazily(async () => (await import('./commands/hook.ts')).uninstall));

const mcp = command('mcp', 'sign in to or out of an MCP server', 'belay mcp login tracker');
mcp
  .command('login <server>')
  .description('sign in through your browser, with OAuth')
  .addHelpText('after', examples('belay mcp login tracker'))
  .action(lazily(async () => (await import('./commands/mcp.ts')).login));
mcp
  .command('logout <server>')
  .description('forget the server’s tokens')
  .addHelpText('after', examples('belay mcp logout tracker'))
  .action(lazily(async () => (await import('./commands/mcp.ts')).logout));

command('trust', 'let this project’s .agentrc and .mcp.json give permissions and run programs', 'belay trust')
  .option('--revoke', 'take the trust back')
  .action(lazily(async () => (await import('./commands/trust.ts')).trust));

command(
  'pull [model]',
  'download a model to run on this machine, and its engine',
  'belay pull',
  'belay pull local/Qwen/Qwen3-8B-GGUF:Q4_K_M',
).action(lazily(async () => (await import('./commands/pull.ts')).pull));

command(
  'completion',
  'print the script that completes commands, flags and runs in your shell',
  'eval "$(belay completion bash)"',
  'belay completion fish > ~/.config/fish/completions/belay.fish',
)
  .addArgument(new Argument('<shell>', 'the shell').choices(['bash', 'zsh', 'fish']))
  .usage('<shell>')
  .action(lazily(async () => (await import('./commands/completion.ts')).printScript))
  // What the script calls at each Tab.
  .command('complete [words...]', { hidden: true })
  .action(lazily(async () => (await import('./commands/completion.ts')).completerOf(program)));

program.helpCommand('help [command]', 'show a command’s flags and examples');

/** Runs the command in the process's arguments, and sets the exit code. */
export async function runProgram(): Promise<void> {
  try {
    await program.parseAsync();
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode && USAGE_EXIT_CODE;
    } else {
      console.error(process.env.BELAY_DEBUG ? error : defused(`belay: ${printable(explained(error))}`));
      process.exitCode = error instanceof BelayError ? error.exitCode : exitCodes.error;
    }
  }
}
