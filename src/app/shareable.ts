import { redacted } from '../agent/recorder.ts';
import type { RunEvent } from '../core/events.ts';
import { type FilePatch, parseFilePatches } from '../core/patch.ts';
import { listSome } from '../core/text.ts';
import type { Secrets } from '../secrets/secrets.ts';
import { readJournal } from '../store/journal.ts';
import { loadSettings } from '../store/settings/load.ts';
import type { SettingsFlags } from '../store/settings/schema.ts';
import { differencesOf } from '../workspace/apply/apply.ts';
import { deltaPatch } from '../workspace/git/delta-patch.ts';
import { openHistory } from '../workspace/git/history.ts';
import { scanWithSecrets } from '../workspace/snapshot/secret-files.ts';
import type { History, Project, TaskChange } from '../workspace/types.ts';
import { openSecrets } from './environment.ts';

const WHOLE_FILE = 1e9;

export interface SharedPatch {
  patch: Buffer;
  /** Files whose diff would show a secret. A placeholder stands for it or, with `binary`, they are given as deltas. */
  altered: string[];
  /** Secret files, and those whose change cannot be given without a secret. */
  withheld: string[];
}

/** One file's part of a patch, as git gave it and as it may be passed on. */
interface Section {
  file: FilePatch;
  own: Buffer;
  safe: Buffer | undefined;
}

/** What whoever takes a patch with `binary` must know of it. */
export function patchWarnings({ altered, withheld }: SharedPatch): string[] {
  const asDeltas = `To show no secret, the patch gives ${listSome(altered)} in git's binary form.`;
  const leftOut = `To show no secret, the patch leaves out ${listSome(withheld)}, so it is not the whole change.`;
  return [...(altered.length ? [asDeltas] : []), ...(withheld.length ? [leftOut] : [])];
}

/**
 * Stored runs, made fit to pass on. Commits hold the user's files as they are, and a journal hides only the secrets
 * that were known as each line was written. So both are redacted here, with all that is known now.
 */
export class Shareable {
  private constructor(
    private readonly project: Project,
    private readonly history: History,
    private readonly secrets: Secrets,
  ) {}

  /** `flags` are those of a run that has just ended, whose settings may name more secrets. */
  static async open(project: Project, flags: SettingsFlags = {}): Promise<Shareable> {
    const secrets = openSecrets(project, loadSettings(project.root, flags));
    const history = await openHistory(project);
    // Only git can tell which files are encrypted or edited, and so hold more values.
    await scanWithSecrets(project, secrets);
    return new Shareable(project, history, secrets);
  }

  *events(run: string): Generator<RunEvent> {
    for (const event of readJournal(this.project.root, run)) yield redacted(event, this.secrets.redactor);
  }

  /** With `binary` it is for `git apply`, and exact. Without, it is for reading. Rejects if the commits are gone. */
  async patch(change: TaskChange, { binary }: { binary: boolean }): Promise<SharedPatch> {
    const { base, commit } = change;
    await differencesOf(this.project, change);
    // A hunk may show some lines of a private key, and not the one that says what they are.
    const inFull = await this.history.patch(base, commit, { context: WHOLE_FILE });
    this.secrets.redactor.rememberShapes(inFull.toString().replace(/^[ +-]/gm, ''));

    const exact = await this.history.patch(base, commit, { binary });
    const sections: Section[] = [];
    // Latin-1 keeps the bytes of a file in any encoding.
    for (const text of exact.toString('latin1').split(/(?<=\n)(?=diff --git )/)) {
      const own = Buffer.from(text, 'latin1');
      const [file] = parseFilePatches(own.toString());
      if (file) sections.push({ file, own, safe: await this.safeForm(change, file, own, binary) });
    }
    // A new file that is left out may be where a deleted one has gone, and half of a move is never delivered.
    if (binary && sections.some(({ file, safe }) => !safe && file.status === 'added'))
      for (const section of sections) if (section.file.status === 'deleted') section.safe = undefined;

    return {
      patch: Buffer.concat(sections.flatMap(({ safe }) => safe ?? [])),
      altered: sections.flatMap(({ file, own, safe }) => (safe && safe !== own ? file.path : [])),
      withheld: sections.flatMap(({ file, safe }) => (safe ? [] : file.path)),
    };
  }

  private async safeForm(
    change: TaskChange,
    file: FilePatch,
    own: Buffer,
    binary: boolean,
  ): Promise<Buffer | undefined> {
    const { hasSecretName, isSecretFile } = this.secrets;
    if ([file.path, file.oldPath ?? file.path].some((name) => hasSecretName(name) || isSecretFile(name)))
      return undefined;
    const text = own.toString();
    if (text.includes('\nGIT binary patch\n'))
      return (await this.versionsOf(change, file)).some(this.holdsSecret) ? undefined : own;
    const redacted = this.redactedDiff(text);
    if (redacted === text) return own;
    if (!binary) return Buffer.from(redacted);

    const { patch, inserted } = deltaPatch(this.project, text, ...(await this.versionsOf(change, file)));
    const names = Buffer.from(`${file.oldPath ?? ''}\n${file.path}`);
    return [inserted, names].some(this.holdsSecret) ? undefined : Buffer.from(patch);
  }

  private versionsOf({ base, commit }: TaskChange, { path, oldPath = path, status }: FilePatch) {
    return Promise.all([
      status === 'added' ? undefined : this.history.readFile(base, oldPath),
      status === 'deleted' ? undefined : this.history.readFile(commit, path),
    ]);
  }

  private readonly holdsSecret = (content: Buffer | undefined): boolean => {
    const text = content?.toString() ?? '';
    return this.secrets.redactor.redact(text) !== text;
  };

  /** A line's sign is set aside: it would pass for a part of the secret after it, or keep that from being seen. */
  private redactedDiff(diff: string): string {
    const rows = diff.split('\n');
    const safe = this.secrets.redactor.redact(rows.map((row) => row.slice(1)).join('\n')).split('\n');
    return rows.map((row, index) => row.slice(0, 1) + safe[index]).join('\n');
  }
}
