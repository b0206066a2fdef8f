import { groupBy } from '../core/collections.ts';
import type { EventOf } from '../core/events.ts';
import { parseFilePatches } from '../core/patch.ts';
import { type PromptName, prompt } from '../core/prompts.ts';
import { listSome } from '../core/text.ts';
import { hasPlaceholder } from '../secrets/redactor.ts';
import type { Secrets } from '../secrets/secrets.ts';
import { isData, isMeantToParse, newDataError } from '../syntax/data-errors.ts';
import type { Recorded } from '../workspace/state/effects.ts';
import type { History, LeftOut } from '../workspace/types.ts';
import { readText } from './project-files.ts';
import { isTestFile } from './test-files.ts';

export type Violation = Omit<EventOf<'violation'>, 'type'>;

export interface DiffContext {
  history: History;
  secrets: Pick<Secrets, 'redactor' | 'isExempt'>;
  isProtected(path: string): boolean;
  /** The task is a question. */
  readOnly: boolean;
  /** Files in which git itself has left a conflict, and said so. */
  unmerged?: Set<string>;
}

interface FileDiff {
  path: string;
  /** Lines that the step wrote, and did not just move from elsewhere. */
  addedLines: string[];
  removedLines: string[];
}

/** More new files than this in one step is a build's output or a dependency folder, not source. */
const MOST_NEW_FILES = 2000;

/** A command holds only so many names. */
const MOST_NAMED = 1000;

/** A step does not wait for more data files than this to be parsed, or for longer ones. The gate parses them all. */
const MOST_PARSED = { files: 20, characters: 200_000 };

/** Each has its message among the prompts. */
type RuleName<Name = Exclude<PromptName, 'rules/half-move' | 'rules/syntax'>> = Name extends `rules/${infer Rule}`
  ? Rule
  : never;

interface Rule {
  name: RuleName;
  revert: boolean;
  isBrokenBy(file: FileDiff, context: DiffContext): boolean;
}

/** The first rule that a file breaks is the one reported. */
const rules: Rule[] = [
  { name: 'read-only', revert: true, isBrokenBy: (_, { readOnly }) => readOnly },
  { name: 'protected', revert: true, isBrokenBy: ({ path }, { isProtected }) => isProtected(path) },
  {
    name: 'secret',
    revert: true,
    isBrokenBy: ({ path, addedLines, removedLines }, { secrets }) =>
      !secrets.isExempt(path) && secrets.redactor.containsSecret(addedLines.join('\n'), removedLines.join('\n')),
  },
  {
    name: 'placeholder',
    revert: true,
    isBrokenBy: ({ addedLines, removedLines }) =>
      addedLines.filter(hasPlaceholder).length > removedLines.filter(hasPlaceholder).length,
  },
  {
    name: 'conflict-markers',
    revert: false,
    isBrokenBy: ({ path, addedLines }, { unmerged }) =>
      !unmerged?.has(path) && addedLines.some((line) => /^(<{7}|>{7}) /.test(line)),
  },
];

function violation(rule: RuleName, files: string[], reverted: boolean): Violation {
  return { rule, files, reverted, message: prompt(`rules/${rule}`, { files: listSome(files) }) };
}

/** The lines that a patch adds to and removes from each of its files. */
function linesByFile(patch: string): Map<string, Pick<FileDiff, 'addedLines' | 'removedLines'>> {
  // A change of type, such as a file that becomes a symlink, has two sections for one path.
  const files = [...groupBy(parseFilePatches(patch), ({ path }) => path)].map(([path, sections]) => {
    const lines = sections.flatMap(({ hunks }) => hunks.flat());
    const having = (wanted: string) => lines.flatMap(({ kind, text }) => (kind === wanted ? text : []));
    return { path, addedLines: having('added'), removedLines: having('removed') };
  });
  const removed = new Set(files.flatMap(({ removedLines }) => removedLines.map((line) => line.trim())));
  const isWritten = (line: string) => !removed.has(line.trim());
  return new Map(files.map((file) => [file.path, { ...file, addedLines: file.addedLines.filter(isWritten) }]));
}

/** Data files that a step left unreadable. Source files wait for the checks: a grammar takes longer to load than a step. */
async function syntaxViolations(paths: string[], from: string, to: string, history: History): Promise<Violation[]> {
  const errors = new Map<string, string>();
  const data = paths.filter((path) => isData(path) && isMeantToParse(path) && !isTestFile(path));
  for (const path of data.slice(0, MOST_PARSED.files)) {
    const text = (await readText(history, to, path)) ?? '';
    // JSON is quick at any length, and notebooks are long.
    if (text.length > MOST_PARSED.characters && /\.(ya?ml|toml)$/.test(path)) continue;
    const error = await newDataError(path, text, () => readText(history, from, path));
    if (error) errors.set(path, `${path}:${error.line}: ${error.message}`);
  }
  if (!errors.size) return [];
  const message = prompt('rules/syntax', { errors: listSome([...errors.values()]) });
  return [{ rule: 'syntax', files: [...errors.keys()], reverted: false, message }];
}

/** Judges one step's change, whichever tool made it. */
export async function checkDiff(
  from: string,
  to: string,
  context: DiffContext,
): Promise<{ touched: string[]; violations: Violation[] }> {
  const { history } = context;
  const changes = await history.changes(from, to);
  const having = (wanted: string) => changes.flatMap(({ path, status }) => (status === wanted ? path : []));
  // Moving a folder adds as many files as it removes.
  const flood = having('added').length - having('deleted').length > MOST_NEW_FILES ? having('added') : [];
  const judged = flood.length ? changes.filter(({ status }) => status !== 'added') : changes;
  const paths = flood.length ? judged.map(({ path }) => path) : undefined;
  const lines = linesByFile((await history.patch(from, to, { paths, context: 0, renames: false })).toString());

  const offenders = new Map<Rule, string[]>(rules.map((rule) => [rule, []]));
  for (const { path } of judged) {
    const file = { path, addedLines: [], removedLines: [], ...lines.get(path) };
    const rule = rules.find((each) => each.isBrokenBy(file, context));
    if (rule) offenders.get(rule)?.push(path);
  }
  const violations = [...offenders].flatMap(([rule, files]) =>
    files.length ? violation(rule.name, files, rule.revert) : [],
  );
  const flagged = new Set(violations.flatMap(({ files }) => files));
  const written = judged.flatMap(({ path, status }) => (status === 'deleted' || flagged.has(path) ? [] : path));
  violations.push(...(await syntaxViolations(written, from, to, history)));
  if (flood.length) violations.push(violation('too-many-files', flood, true));

  const reverted = new Set(violations.flatMap((each) => (each.reverted ? each.files : [])));
  return { touched: changes.map(({ path }) => path).filter((path) => !reverted.has(path)), violations };
}

/** The same rules for what a step has committed, stashed or staged. That can only be taken back whole. */
export async function checkRecorded(all: Recorded[], context: DiffContext): Promise<Violation[]> {
  const offenders = new Map<string, Set<string>>();
  for (const { from, to, paths, inherited, isIndex } of all) {
    const options = { paths: paths.length > MOST_NAMED ? undefined : paths, context: 0, renames: false };
    const lines = linesByFile((await context.history.patch(from, to, options)).toString());
    for (const path of paths) {
      const file = { path, addedLines: [], removedLines: [], ...lines.get(path) };
      // The model has some of the user's files with placeholders. What it stages, the rules see in the files.
      const counts = ({ name, revert }: Rule) => name === 'placeholder' || (revert && !inherited.has(path) && !isIndex);
      const rule = rules.find((each) => counts(each) && each.isBrokenBy(file, context));
      if (rule) offenders.set(rule.name, (offenders.get(rule.name) ?? new Set()).add(path));
    }
  }
  return Array.from(offenders, ([rule, paths]) => {
    const files = [...paths];
    const name = rule === 'protected' ? 'recorded-protected' : 'recorded-secret-in';
    return { rule, files, reverted: true, message: prompt(`rules/${name}`, { files: listSome(files) }) };
  });
}

/** Something is wrong with the model's git as a whole. */
export function gitViolation(rule: 'damaged-git' | 'read-only-git' | 'recorded-secret'): Violation {
  return violation(rule, ['.git'], true);
}

export function discardViolation(files: string[]): Violation {
  return violation('discards', files, true);
}

/** What the model made that no checkpoint can hold. */
export function leftOutViolations(leftOut: LeftOut[]): Violation[] {
  return [...new Set(leftOut.map(({ why }) => why))].map((why) => {
    const paths = leftOut.flatMap((entry) => (entry.why === why ? entry.path : []));
    return violation(why, paths, why === 'unappliable' || why === 'moved');
  });
}

/** A step that is taken back whole, since `causes` keep it from arriving whole. */
export function wholeStepViolation(files: string[], causes: string[]): Violation {
  const message = prompt('rules/half-move', { files: listSome(files), causes: listSome(causes) });
  return { rule: 'half-move', files, reverted: true, message };
}

const SOURCE =
  /\/$|\.([cm]?[jt]sx?|py|go|rs|java|kt|rb|php|cs|swift|c|cc|cpp|h|hpp|sh|sql|vue|svelte|css|html|json|ya?ml|toml)$/;
const TOOL_OUTPUT =
  /(^|\/)(\.[^/]+|node_modules|__pycache__|venv|target|build|dist|out|coverage|htmlcov|logs?|te?mp|[^/]+\.egg-info)\//;

/** New source that git ignores works for the model, and for nobody else. */
export function ignoredSourceViolations(newIgnored: string[]): Violation[] {
  const paths = newIgnored.filter((path) => SOURCE.test(path) && !TOOL_OUTPUT.test(path));
  return paths.length ? [violation('ignored-source', paths, false)] : [];
}
