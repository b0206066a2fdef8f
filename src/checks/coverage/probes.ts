// Notes which changed code a check executes. Probed copies of the changed files go into the run's folder, and each
// toolchain is handed them in place of the real ones. See docs/reach.md.
import path from 'node:path';
import pMap from 'p-map';
import { shellQuote } from '../../core/text.ts';
import type { Sandbox } from '../../sandbox/types.ts';
import { changedCode, type Place } from '../../syntax/code.ts';
import { type Language, languageOf } from '../../syntax/languages.ts';
import { FILES_AT_ONCE } from '../project-files.ts';
import { reportersIn } from '../reporters.ts';
import type { Executed, ProjectFiles } from '../types.ts';
import { BROKEN, PROBE, type Source, withProbes } from './instrument.ts';
import { isProductFile } from './source-files.ts';

/** The change of which a run is to note what it executes. */
export interface Watch {
  /** The changed files, from the root. */
  paths: string[];
  readBase(path: string): Promise<string | undefined>;
}

export interface ProbedFile extends Source {
  places: Place[];
}

/** A longer file is generated or minified. */
const MOST_CHARACTERS = 2_000_000;
/** These compile Python's functions from their bytecode, and refuse a probe. */
const PYTHON_COMPILER = /\b(numba|n?jit|dynamo|torch\.compile)\b/;

async function probedFile(file: string, files: ProjectFiles, { readBase }: Watch): Promise<ProbedFile | undefined> {
  const language = languageOf(file);
  const text = language && isProductFile(file) && (await files.read(file));
  // A file that is not UTF-8 would not be written back as it was.
  if (!text || text.length > MOST_CHARACTERS || text.includes('\ufffd') || text.includes(BROKEN)) return undefined;
  if (language === 'python' && PYTHON_COMPILER.test(text)) return undefined;
  const { parse } = await import('../../syntax/parse.ts');
  const old = await readBase(file);
  const [before, after] = [old ? await parse(file, old) : undefined, await parse(file, text)];
  const places = after && changedCode(language, before, after)?.places;
  for (const root of [before, after]) root?.tree.delete();
  return places?.length ? { path: file, text, language, places } : undefined;
}

/** The watched files that can take probes, with the places for them. */
export async function planProbes(files: ProjectFiles, watch: Watch): Promise<ProbedFile[]> {
  const plan = await pMap(watch.paths, (file) => probedFile(file, files, watch), { concurrency: FILES_AT_ONCE });
  return plan.flatMap((file) => file ?? []);
}

/** Each place's line and UTF-8 column, as Python's `ast` counts them, and its mark. */
function positionsOf({ id, file: { text, places } }: Copy): string {
  let [line, counted] = [1, 0];
  return [...places.entries()]
    .sort(([, a], [, b]) => a.start - b.start)
    .map(([index, { start }]) => {
      line += text.slice(counted, start).split('\n').length - 1;
      counted = start;
      return `${line}:${Buffer.byteLength(text.slice(text.lastIndexOf('\n', start) + 1, start))}:${id}-${index}`;
    })
    .join(' ');
}

/** A probed copy, and the file that it stands for. `id` begins the names of its marks. */
interface Copy {
  id: number;
  real: string;
  copy: string;
  file: ProbedFile;
}

const byPath = (copies: Copy[]) => Object.fromEntries(copies.map(({ real, copy }) => [real, copy]));
const pairs = (copies: Copy[]) => copies.map(({ real, copy }) => `${real}\0${copy}\0`).join('');

/** What each language's part of reporters/ reads, from a file that is named after the language. */
const MANIFESTS: Record<Language, (copies: Copy[], root: string) => string> = {
  javascript: (copies, root) => JSON.stringify({ root, files: byPath(copies) }),
  python: (copies) => copies.map((copy) => `${copy.real}\0${positionsOf(copy)}\0`).join(''),
  go: (copies) => JSON.stringify({ Replace: byPath(copies) }),
  rust: pairs,
  java: pairs,
};

/** Writes the probed copies, and gives the shell commands that put them to use. */
export async function placeProbes(sandbox: Sandbox, plan: ProbedFile[], root: string, folder: string) {
  if (!plan.length) return [];
  const home = `${folder}/probes`;
  const write = (file: string, text: string) => sandbox.files.write(file, Buffer.from(text));
  const copies = plan.map((file, id) => ({ id, file, real: path.join(root, file.path), copy: `${home}/${id}.copy` }));
  const languages = new Set(plan.map(({ language }) => language));
  await Promise.all([
    ...copies
      .filter(({ file }) => file.language !== 'python')
      .map(({ id, file, copy }) => write(copy, withProbes(file, file.places, `${home}/marks/${id}-`))),
    ...[...languages].map((language) =>
      write(
        `${home}/${language}`,
        MANIFESTS[language](
          copies.filter(({ file }) => file.language === language),
          root,
        ),
      ),
    ),
  ]);
  const start = `export BELAY_PROBES=${shellQuote(home)}; mkdir "$BELAY_PROBES/marks"`;
  // Maven and Gradle take no overlay, and their wrappers pass no shim.
  const swap = `. ${shellQuote(`${reportersIn(sandbox)}/swap.sh`)}; swap_in java; trap 'swap_out java' EXIT`;
  return languages.has('java') ? [start, swap] : [start];
}

/** What the probes noted. */
export async function readProbes(
  sandbox: Sandbox,
  plan: ProbedFile[],
  folder: string,
  runners: string[],
): Promise<Executed | undefined> {
  if (!plan.length) return undefined;
  const marks = new Set(await sandbox.files.list(`${folder}/probes/marks`));
  if (runners.includes('JUnit XML')) marks.add('java');
  const entries = plan.flatMap(({ path, language, places }, id) => {
    const probed = places.map(({ start }) => start);
    const ran = probed.filter((_, index) => marks.has(`${id}-${index}`));
    // `<language>`: a runner used the probes. `<language>-off`: one had to do without.
    const isWatched = marks.has(language) && !marks.has(`${language}-off`);
    return ran.length || isWatched ? [[path, { probed: isWatched ? probed : ran, ran }] as const] : [];
  });
  return Object.fromEntries(entries);
}

/** Whether a run may have failed because of its probes. Java's stay in the tree, where a style checker can see them. */
export function mayHaveDisturbed(plan: ProbedFile[], runners: string[], output: string): boolean {
  const mayBeJava = !runners.length || runners.includes('JUnit XML');
  return plan.some(({ language }) => language === 'java' && mayBeJava) || (plan.length > 0 && output.includes(PROBE));
}
