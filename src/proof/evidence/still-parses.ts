// Does each changed file that parsed before, or is new, parse now? No check may ever load it.
import pMap from 'p-map';
import { testsRun } from '../../checks/compare.ts';
import { askToolchain, overlookedBy } from '../../checks/source-errors.ts';
import { listSome } from '../../core/text.ts';
import { isData, isMeantToParse, newDataError, type ParseError } from '../../syntax/data-errors.ts';
import { grammarOf } from '../../syntax/languages.ts';
import type { Node } from '../../syntax/parse.ts';
import { type ChangedFile, readResolved, type Version } from '../changed-files.ts';
import type { Candidate, Concern, EvidenceSource } from '../types.ts';

/** So many files get the toolchain's look though the grammar sees no error in them. Each costs a process. */
const MOST_SECOND_OPINIONS = 20;
/** Node rejects JSX, decorators and Flow, which a compiler may take out first. */
const NEEDS_COMPILER = ['jsx_element', 'jsx_self_closing_element', 'decorator'];

export const stillParses: EvidenceSource = async (candidate, { results }) => {
  // What ran has parsed.
  const ran = new Set(
    results.flatMap(({ run }) => [
      ...Object.entries(run.executed ?? {}).flatMap(([path, marks]) => (marks.ran.length ? path : [])),
      ...testsRun(run).map(({ file }) => file),
    ]),
  );
  const files = [...candidate.files, ...(await readResolved(candidate))].filter(
    ({ path }) => isMeantToParse(path) && !ran.has(path),
  );
  // A commit cannot wait for the toolchain to look at files that seem sound.
  const doubleChecked = new Set(
    candidate.policy.scope === 'commit' ? [] : files.filter(({ language }) => language).slice(0, MOST_SECOND_OPINIONS),
  );
  const answers = await pMap(
    files,
    async (file) => ({ path: file.path, answer: await errorIn(file, doubleChecked.has(file), candidate) }),
    { concurrency: 4 },
  );

  const unknown = answers.flatMap(({ path, answer }) => (answer === 'unknown' ? path : []));
  return {
    concerns: answers.flatMap(({ path, answer }) => (typeof answer === 'object' ? concernOf(path, answer) : [])),
    gaps: unknown.length
      ? [`${listSome(unknown)} may not parse, and the language's own parser could not be run to tell.`]
      : [],
  };
};

function concernOf(path: string, { line, message }: ParseError): Concern {
  const reason = `${path}:${line} does not parse: ${message.replace(/\.$/, '')}.`;
  return { kind: 'syntax', outcome: 'failed', reason, request: reason };
}

/** `unknown`: the grammar sees an error, and nothing could confirm it. */
type Answer = ParseError | 'unknown' | undefined;

async function errorIn(file: ChangedFile, doubleCheck: boolean, candidate: Candidate): Promise<Answer> {
  const { path, isTest, before, after } = file;
  if (!after) return undefined;
  // A test may bring data that is broken on purpose.
  if (isData(path)) return isTest && !before ? undefined : newDataError(path, after.text, async () => before?.text);
  const [grammar, root] = [grammarOf(path), await after.tree()];
  if (!grammar || !root) return undefined;

  async function ask(text: string) {
    const { sandbox } = await candidate.workspace.checkerTree();
    return askToolchain(sandbox, { path, text }, candidate.baseline.signal);
  }
  const parsedBefore = async () => !before || (await ask(before.text)) === 'parses';

  if (!root.hasError) {
    const overlooked = doubleCheck ? overlookedBy(grammar) : undefined;
    const now = overlooked && (await ask(after.text));
    return typeof now === 'object' && overlooked?.test(now.message) && (await parsedBefore()) ? now : undefined;
  }
  const isJavaScript = grammar === 'javascript';
  if (isJavaScript && (await isTyped(after))) return undefined;
  const now = isJavaScript && root.descendantsOfType(NEEDS_COMPILER).length ? 'unknown' : await ask(after.text);
  if (now === 'parses') return undefined;
  if (now !== 'unknown' && (await parsedBefore())) return now;
  // The toolchain is missing, or cannot read this dialect, so only the grammar can tell.
  return (await before?.tree())?.hasError ? undefined : (unclosedIn(root) ?? 'unknown');
}

/** Whether a JavaScript file has Flow's types, which mostly read as TypeScript. */
async function isTyped({ text }: Version): Promise<boolean> {
  const { parse } = await import('../../syntax/parse.ts');
  return /@(no)?flow\b/.test(text.slice(0, 2000)) || !(await parse('.tsx', text))?.hasError;
}

/** Brackets that do not pair up are an error in every version of a language. */
function unclosedIn(root: Node): ParseError | undefined {
  const count = (...marks: string[]) => root.descendantsOfType(marks).filter(({ isMissing }) => !isMissing).length;
  if (count('(', '[', '{', '${') === count(')', ']', '}')) return undefined;
  let node = root;
  for (let child: Node | undefined = root; child; child = child.children.find(({ hasError }) => hasError)) node = child;
  return { line: node.startPosition.row + 1, message: 'its brackets do not pair up' };
}
