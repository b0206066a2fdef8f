import path from 'node:path';
import { pathMatcher } from '../core/globs.ts';
import type { Settings } from '../store/settings/schema.ts';
import { listCandidates, worthOpening } from './candidates.ts';
import { isDocument, LARGEST_FILE, readText, secretValuesIn, valuesInEncryptedFile } from './contents.ts';
import { type FileKind, hasSecretName, hasSuggestiveName, isTemplate, kindOf, mayBeDocument } from './files.ts';
import { Redactor } from './redactor.ts';
import { type Checkout, CommittedValues, committedText, trackedFiles } from './repository.ts';
import { looksGenerated } from './values.ts';
import { secretsInEnvironment } from './variables.ts';

export interface SecretsOptions extends Partial<Pick<Settings, 'secrets' | 'notSecret'>> {
  /** The names of folders that hold nothing of the user's, such as dependencies. */
  skippedFolders?: string[];
  /** For a file that another module knows how to read. */
  holdsSecret?(path: string): boolean;
}

interface Budget {
  files: number;
  bytes: number;
}

const QUICK_LOOK: Budget = { files: 40, bytes: 128 * 1024 };
const FULL_LOOK: Budget = { files: 1000, bytes: 8 * 1024 * 1024 };
/** Settings are small. */
const LARGEST_UNLIKELY_FILE = 64 * 1024;
/** The files that a scan has listed also serve the snapshot that follows it at once. */
const FRESH_MS = 2000;
/** With more tracked files, a search of all of them would hold up every task, so only templates clear a file. */
const QUICK_TO_SEARCH = 5000;
const MOST_TEMPLATES = 100;

/** What is secret in one project: its files, and the values in them and in the environment. Paths are from its root. */
export class Secrets {
  readonly redactor: Redactor;
  /** Whether the user says that a file holds no secret. What `secrets` names stays secret. */
  readonly isExempt: (path: string) => boolean;
  private readonly isListed: (path: string) => boolean;
  private readonly committed: CommittedValues;
  private readonly verdicts = new Map<string, boolean>();
  private readonly encrypted = new Set<string>();
  private candidates: string[] = [];
  private templateText?: string;
  private freshUntil = 0;

  constructor(
    private readonly checkout: Checkout,
    private readonly options: SecretsOptions = {},
  ) {
    const isExempt = pathMatcher(options.notSecret?.files ?? []);
    this.isListed = pathMatcher(options.secrets ?? []);
    this.isExempt = (file) => isExempt(file) && !this.isListed(file);
    this.committed = new CommittedValues(checkout, this.hasSecretName);
    this.redactor = new Redactor({
      isExempt: (value) => this.isExemptValue(value),
      isCommitted: (value) => this.isInTemplate(value) || this.committed.has(value),
    });
    this.suspect(secretsInEnvironment());
  }

  /** By its path alone: for a file that is not the one in the checkout, such as an earlier version. */
  readonly hasSecretName = (file: string): boolean =>
    this.isListed(file) || (hasSecretName(file) && !this.isExempt(file));

  /** By its content if `findFiles` has seen the file, and otherwise by its path. */
  readonly isSecretFile = (file: string): boolean =>
    this.encrypted.has(file) || (this.verdicts.get(file) ?? (this.hasSecretName(file) && !this.isDocument(file)));

  /** Learns the values in the likeliest files. It starts no process, since the first request waits for it. */
  scan(): void {
    this.readValues(this.list(), QUICK_LOOK);
    this.freshUntil = performance.now() + FRESH_MS;
  }

  /** Learns the values in all the files that are worth opening, and gives those that are secret. */
  findFiles(): string[] {
    const files = performance.now() < this.freshUntil ? this.candidates : this.list();
    this.freshUntil = 0;
    const tracked = trackedFiles(this.checkout);
    const isHarmless = (value: string) =>
      this.isExemptValue(value) ||
      this.isInTemplate(value) ||
      // A word of a few letters is in any repository, so finding it there says nothing.
      (tracked.length <= QUICK_TO_SEARCH && value.length >= 6 && this.committed.has(value));
    const untracked = new Set(files);
    for (const file of tracked) untracked.delete(file);

    this.verdicts.clear();
    const own = files.filter((file) => untracked.has(file) || this.hasSecretName(file));
    for (const [file, values] of this.readValues(own, FULL_LOOK)) {
      const kind = this.kindOf(file);
      if (kind === 'source') continue;
      const isUnknown = kind === 'dotenv' && !values;
      const isSecret = kind === 'credentials' || isUnknown || !(values ?? []).every(isHarmless);
      this.verdicts.set(file, isSecret || this.options.holdsSecret?.(file) === true);
    }
    return [...this.verdicts].flatMap(([file, isSecret]) => (isSecret ? file : []));
  }

  /** Takes in a file that git stores only encrypted. */
  addEncrypted(file: string): void {
    this.encrypted.add(file);
    this.suspect(valuesInEncryptedFile(this.read(file) ?? ''));
  }

  /** A first look, which spares fetching git's version of most edited files. */
  mayHoldSecret(file: string, text: string): boolean {
    return this.valuesIn(file, text).length > 0 || this.redactor.mayContainSecret(text);
  }

  /** Takes in the settings of a file that git has in another version, and gives the secrets that only `text` has. */
  addEdited(file: string, text: string, stored: string): string[] {
    const added = this.valuesIn(file, text).filter((value) => !stored.includes(value) && !this.isExemptValue(value));
    this.suspect(added);
    return added;
  }

  kindOf(file: string): FileKind | undefined {
    if (this.isListed(file)) return 'credentials';
    const kind = kindOf(file);
    return kind && !this.isExempt(file) && !this.isDocument(file) ? kind : undefined;
  }

  private isDocument(file: string): boolean {
    return mayBeDocument(file) && !this.isListed(file) && isDocument(path.join(this.checkout.root, file));
  }

  private list(): string[] {
    const { skippedFolders = [], secrets = [] } = this.options;
    this.candidates = listCandidates(this.checkout.root, { skipped: ['.git', ...skippedFolders], listed: secrets });
    this.templateText = undefined;
    return this.candidates;
  }

  /** Reads every file with a secret name, and others as far as the budget goes. What is not text has no values. */
  private readValues(files: string[], budget: Budget): Map<string, string[] | undefined> {
    const found = new Map<string, string[] | undefined>();
    const read = (file: string, mostBytes: number) => {
      const text = this.read(file, mostBytes);
      found.set(file, text === undefined ? undefined : this.valuesIn(file, text));
      return text?.length ?? 0;
    };
    for (const file of files.filter(this.hasSecretName)) read(file, LARGEST_FILE);
    let left = budget.bytes;
    for (const file of worthOpening(files, budget.files)) {
      if (left <= 0 || found.has(file) || !this.kindOf(file)) continue;
      left -= read(file, Math.min(left, hasSuggestiveName(file) ? LARGEST_FILE : LARGEST_UNLIKELY_FILE));
    }
    this.suspect([...found.values()].flatMap((values) => values ?? []));
    return found;
  }

  private valuesIn(file: string, text: string): string[] {
    const kind = this.kindOf(file);
    return kind ? secretValuesIn(file, text, kind) : [];
  }

  private suspect(values: string[]): void {
    this.committed.expect(this.redactor.addSuspects(values));
  }

  private isExemptValue(value: string): boolean {
    return this.options.notSecret?.values.includes(value) ?? false;
  }

  /** In a folder without git nothing is committed, and a random value may have been pasted into a template. */
  private isInTemplate(value: string): boolean {
    this.templateText ??= this.readTemplates();
    return this.templateText.includes(value) && (this.checkout.isGit || !looksGenerated(value));
  }

  private readTemplates(): string {
    const files = this.candidates.filter((file) => file.includes('env') && isTemplate(file)).slice(0, MOST_TEMPLATES);
    return this.checkout.isGit ? committedText(this.checkout, files) : files.map((file) => this.read(file)).join('\n');
  }

  private read(file: string, mostBytes?: number): string | undefined {
    return readText(path.join(this.checkout.root, file), mostBytes);
  }
}
