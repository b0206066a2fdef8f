// Skills and commands come from the user's folders and checkout, never from the tree, so the model cannot write its own.
import { homedir } from 'node:os';
import path from 'node:path';
import { messageOf, UsageError } from '../../core/errors.ts';
import { oneLine, printable } from '../../core/text.ts';
import { readableEntries } from '../../store/files.ts';
import { configDir } from '../../store/paths.ts';
import { readDocument, type Shelf, textField } from './markdown.ts';

const MOST_ENTRIES = 500;
const LONGEST_DESCRIPTION = 1024;
const NAME = /^[\p{L}\d][\p{L}\d_.:-]{0,63}$/u;

export interface Skill {
  name: string;
  description: string;
  body: string;
  /** The real folder of its `SKILL.md`. */
  folder: string;
  isInProject: boolean;
  /** Only the user may call for it. */
  isManual: boolean;
}

export interface OwnCommand {
  name: string;
  description: string;
  /** What arguments it takes. */
  hint: string;
  body: string;
}

export interface Extensions {
  skills: Skill[];
  commands: OwnCommand[];
  /** Why a file was passed over. */
  faults: string[];
}

function assertName(name: string, file: string): void {
  if (!NAME.test(name)) throw new UsageError(`${file} needs a name of up to 64 letters, digits and hyphens.`);
}

async function readSkill(entry: string, shelf: Shelf): Promise<Skill | undefined> {
  const file = path.join(shelf.folder, entry, 'SKILL.md');
  const document = await readDocument(file, shelf, (name) => name.toUpperCase() === 'SKILL.MD');
  if (!document) return undefined;
  const name = [textField(document, 'name'), path.basename(entry)].find((each) => NAME.test(each)) ?? entry;
  const description = oneLine(printable(textField(document, 'description')), LONGEST_DESCRIPTION);
  assertName(name, file);
  if (!description) throw new UsageError(`${file} needs a "description" between two lines of --- at its top.`);
  return {
    name,
    description,
    body: document.body,
    folder: path.dirname(document.file),
    isInProject: shelf.project !== undefined,
    isManual: /^(?:true|yes)$/i.test(textField(document, 'disable-model-invocation')),
  };
}

async function readCommand(entry: string, shelf: Shelf): Promise<OwnCommand | undefined> {
  const isMarkdown = (name: string) => name.endsWith('.md');
  const file = path.join(shelf.folder, entry);
  const document = isMarkdown(entry) ? await readDocument(file, shelf, isMarkdown) : undefined;
  if (!document) return undefined;
  const { body } = document;
  const name = entry.slice(0, -'.md'.length).replaceAll('/', ':');
  assertName(name, file);
  if (!body) throw new UsageError(`${file} is empty. Write the task in it.`);
  const shown = (text: string) => oneLine(printable(text), 100);
  const description = textField(document, 'description') || (body.split('\n', 1)[0] ?? '').replace(/^#+/, '');
  return { name, description: shown(description), hint: shown(textField(document, 'argument-hint')), body };
}

/** What is in a folder, and in those of its folders that are no skill. */
function entriesOf(folder: string): string[] {
  const visible = (dir: string) =>
    readableEntries(dir)
      .filter(({ name }) => !name.startsWith('.'))
      .slice(0, MOST_ENTRIES);
  const inner = (name: string) => {
    const names = visible(path.join(folder, name)).map((entry) => entry.name);
    return names.includes('SKILL.md') ? [] : names.map((each) => `${name}/${each}`);
  };
  return visible(folder).flatMap((entry) => (entry.isDirectory() ? [entry.name, ...inner(entry.name)] : entry.name));
}

/** The first of each name wins. A faulty file costs only itself. */
async function collect<Found extends { name: string }>(
  shelves: Shelf[],
  read: (entry: string, shelf: Shelf) => Promise<Found | undefined>,
  faults: string[],
): Promise<Found[]> {
  const found = new Map<string, Found>();
  for (const shelf of shelves) {
    for (const entry of entriesOf(shelf.folder).sort()) {
      const item = await read(entry, shelf).catch((error) => void faults.push(printable(messageOf(error))));
      if (item && !found.has(item.name) && found.size < MOST_ENTRIES) found.set(item.name, item);
    }
  }
  return [...found.values()];
}

export async function findExtensions(root: string, isSecretFile: Shelf['isSecretFile']): Promise<Extensions> {
  const shared = (base: string) => ['.agents', '.claude'].map((name) => path.join(base, name));
  const shelves = (bases: string[], kind: string, project?: string) =>
    bases.map((base): Shelf => ({ folder: path.join(base, kind), project, isSecretFile }));
  const ofProject = (kind: string) => shelves(shared(root), kind, root);
  const ofUser = (kind: string) => shelves([configDir(), ...shared(homedir())], kind);

  const faults: string[] = [];
  return {
    skills: await collect([...ofProject('skills'), ...ofUser('skills')], readSkill, faults),
    // A cloned repository must not change what the user's own command says.
    commands: await collect([...ofUser('commands'), ...ofProject('commands')], readCommand, faults),
    faults,
  };
}
