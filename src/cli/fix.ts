import { prompt } from '../core/assets.ts';
import { exitCodes, USAGE_EXIT_CODE } from '../core/outcome.ts';
import { isModelConfigured } from '../model/open.ts';
import type { Flags } from './flags.ts';
import { excerptOfLog } from './job-log.ts';
import { unattended } from './unattended.ts';
import { wire } from './wire.ts';

export async function fix(_: string[], flags: Flags): Promise<number> {
  const log = flags.log === undefined ? undefined : await excerptOfLog(flags.log);
  const task = log ? `${prompt('fix')} ${prompt('fix-log', { log })}` : prompt('fix');
  const options = { ...(await wire(flags, { needsModel: false })), failedElsewhere: Boolean(log) };
  const { outcome } = await unattended(options, flags, (session) => session.runTask(task, 'fix'));
  // That a model is missing shows only once a check is red, but it is a fault of the settings all the same.
  return outcome === 'error' && !isModelConfigured(options.settings) ? USAGE_EXIT_CODE : exitCodes[outcome];
}
