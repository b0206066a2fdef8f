import { CommanderError } from 'commander';
import { BelayError, explained } from '../core/errors.ts';
import { exitCodes, USAGE_EXIT_CODE } from '../core/outcome.ts';
import { defused, printable } from '../core/text.ts';
import { program } from './program.ts';

// A reader that leaves early, such as `head`, must not cut a run short.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

// Should Node ever run out of work before a command has ended, that must not pass for success.
process.exitCode = exitCodes.error;

program.parseAsync().catch((error) => {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode && USAGE_EXIT_CODE;
  } else {
    console.error(process.env.BELAY_DEBUG ? error : defused(`belay: ${printable(explained(error))}`));
    process.exitCode = error instanceof BelayError ? error.exitCode : exitCodes.error;
  }
});
