import path from 'node:path';
import { Connection, SUPERVISOR_FLAGS, supervisorScript } from './connection.ts';
import { hostEnvironment } from './environment.ts';
import type { CommandOptions, CommandResult } from './types.ts';

/** Runs a command unconfined, as the user. A daemon that it starts on purpose, such as a database, lives on. */
export async function runOnHost(
  command: string,
  dir: string,
  options: CommandOptions & { withheld: string[] },
): Promise<CommandResult> {
  const connection = new Connection(
    [process.execPath, ...SUPERVISOR_FLAGS, supervisorScript, '--spare-daemons'],
    process.env.TMPDIR,
  );
  try {
    await connection.ready;
    const env = { ...hostEnvironment(options.withheld), ...options.env };
    return await connection.run(command, { ...options, cwd: path.resolve(dir, options.cwd ?? ''), env });
  } finally {
    await connection.close();
  }
}
