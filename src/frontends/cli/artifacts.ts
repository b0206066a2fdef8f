import { accessSync, constants, existsSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { UsageError } from '../../core/errors.ts';
import type { Receipt } from '../../core/events.ts';
import { oneLine } from '../../core/text.ts';
import { warn } from '../../report/print.ts';
import type { Project } from '../../workspace/types.ts';
import type { Flags } from './flags.ts';

function isWritable(file: string): boolean {
  try {
    const target = existsSync(file) ? file : path.dirname(file);
    accessSync(target, constants.W_OK);
    return statSync(target).isDirectory() === (target !== file);
  } catch {
    return false;
  }
}

/** A wrong path shows before a token is spent. */
export function assertArtifactsWritable({ patch, summary, html }: Flags & { html?: string }): void {
  for (const [flag, file] of Object.entries({ patch, summary, html })) {
    if (file === undefined || (file && isWritable(file))) continue;
    throw new UsageError(`--${flag} cannot write "${file}". Name a file in a folder that exists and is writable.`);
  }
}

async function patchOf(
  project: Project,
  { run, task, base, commit, files }: Receipt,
  { trust, model, baseUrl }: Flags,
): Promise<Buffer> {
  if (!base || !commit || !files.length) return Buffer.alloc(0);
  const { patchWarnings, Shareable } = await import('../../app/shareable.ts');
  const shareable = await Shareable.open(project, { trust, model, baseUrl });
  const shared = await shareable.patch({ run, task, base, commit }, { binary: true });
  const warnings = patchWarnings(shared);
  for (const text of warnings) warn(text);
  // The file is read apart from the job's log. `git apply` passes over what comes before the first diff.
  return Buffer.concat([...warnings.map((text) => Buffer.from(`# ${oneLine(text, Infinity)}\n`)), shared.patch]);
}

/** What outlives a CI runner, whatever the outcome. */
export async function saveArtifacts(project: Project, receipt: Receipt, flags: Flags): Promise<void> {
  if (flags.patch) writeFileSync(flags.patch, await patchOf(project, receipt, flags));
  await saveSummary(receipt, flags);
}

export async function saveSummary(receipt: Receipt, { summary }: Flags): Promise<void> {
  if (summary) writeFileSync(summary, (await import('../../report/markdown.ts')).markdownOf(receipt));
  if (process.env.GITHUB_ACTIONS === 'true') (await import('../../report/github.ts')).reportToGitHub(receipt);
}
