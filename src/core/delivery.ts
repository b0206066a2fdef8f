// What a result holds beside its edits to files, as events and receipts name it.
import * as z from 'zod';
import { listSome, shellQuote } from './text.ts';

const strings = z.array(z.string());

export const effects = z
  .object({
    from: z.string().describe('The stored state of the user’s checkout: its branches, index and so on.'),
    to: z.string().describe('The state that `apply` brings it to.'),
    summary: strings.describe('The difference in words, one line for each branch, commit, tag or folder.'),
    commits: strings.optional().describe('The commits that the task made. Signing or a hook gives them other ids.'),
    origin: z
      .string()
      .optional()
      .describe('The files as the switches, merges and stashes alone leave them. Edits count from this commit.'),
    rewritesPushed: strings.optional().describe('Branches that lose commits which their remote has.'),
  })
  .describe('What the change does to git, or to the empty folders of a plain folder.');

export const extras = z
  .object({
    ignored: strings.describe('New files, and folders with a final slash, that git ignores.'),
    installs: z
      .array(z.object({ command: z.string(), cwd: z.string() }))
      .describe('The commands that bring the checkout’s dependencies up to date with the change.'),
  })
  .describe('What `apply` offers beside the change.');

export const undoneInstall = z
  .object({
    removed: strings.describe('Folders that the install had made.'),
    kept: strings.describe('Folders that it had made, and that have changed since.'),
    reinstall: z.string().optional().describe('The command that brings the dependencies back, where they are not.'),
  })
  .describe('What became of the install that came with the change.');

export type UndoneInstall = z.infer<typeof undoneInstall>;
export type Effects = z.infer<typeof effects>;
export type Extras = z.infer<typeof extras>;

/** All the installs as one command, from the project's root. */
export function installCommand(installs: Extras['installs']): string {
  return installs.map(({ command, cwd }) => (cwd ? `(cd ${shellQuote(cwd)} && ${command})` : command)).join(' && ');
}

/** What undo has left for the user to see to. */
export function undoWarnings(install: UndoneInstall | undefined): string[] {
  const { kept = [], reinstall } = install ?? {};
  return [
    ...(kept.length ? [`Kept ${listSome(kept)}, which changed after the install.`] : []),
    ...(reinstall ? [`To bring your dependencies back too: ${reinstall}`] : []),
  ];
}

export function describeRewrite({ rewritesPushed = [] }: Effects): string {
  return `This rewrites commits of ${listSome(rewritesPushed)} that are already pushed, so the next push must be forced.`;
}

/** The reason of a change that edits no code, where there is no check to run. */
export const UNCHECKED_CHORE = 'Nothing here can check this, so look it over before you apply it.';
