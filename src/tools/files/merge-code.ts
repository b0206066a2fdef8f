// Asked for an edit, a small model gives the new code as the old. So it gives only the new, which is placed by name.
import { squeezed } from '../../syntax/nodes.ts';
import { parse } from '../../syntax/parse.ts';
import { type Statement, statementsIn } from '../../syntax/top-level.ts';
import { Refusal } from '../tool.ts';
import { splitLines } from './file-text.ts';

/** Takes the place of the file's lines after `from` up to `to`, which are none for an addition. */
interface Splice {
  from: number;
  to: number;
  lines: string[];
}

const indentOf = (line = '') => /^[ \t]*/.exec(line)?.[0] ?? '';
const shapeOf = ({ name, lines }: Statement) =>
  squeezed(lines.join('\n').replace(/[\w$]+/g, (word) => (word === name ? '' : word)));

/** The old statements that a new one may stand for: those of its name, or else the one that it renames or repeats. */
function counterparts(statement: Statement, old: Statement[], fresh: Statement[]): Statement[] {
  const isNamesake = ({ name }: Statement) => name !== undefined && name === statement.name;
  const isRenamed = (each: Statement) =>
    shapeOf(each) === shapeOf(statement) && !fresh.some(({ name }) => name !== undefined && name === each.name);
  const methods = old.flatMap((each) => each.methods);
  return [old.filter(isNamesake), methods.filter(isNamesake), old.filter(isRenamed)].find((each) => each.length) ?? [];
}

function leavesOut(old: Statement[], fresh: Statement[]): boolean {
  const count = (all: Statement[], kind: Statement['kind']) => all.filter((each) => each.kind === kind).length;
  const isLeftOut = (each: Statement) => {
    if (each.kind === 'import' || each.name === undefined) return count(fresh, each.kind) < count(old, each.kind);
    const match = fresh.find((other) => counterparts(other, old, fresh).includes(each));
    return !match || leavesOut(each.methods, match.methods);
  };
  return old.some(isLeftOut);
}

/** Lines with no name are an example of use, or a piece out of a function. They are left out. */
function splicesOf(old: Statement[], given: Statement[]): Splice[] {
  const fresh = given.filter(({ name }) => name !== undefined);
  const matches = fresh.map((statement) => {
    const [match, rival] = counterparts(statement, old, fresh);
    if (rival) throw new Refusal(`Nothing was written: the file has ${statement.name} twice. Give the whole file.`);
    return match;
  });
  return fresh.flatMap((statement, index): Splice[] => {
    const match = matches[index];
    if (match && leavesOut(match.methods, statement.methods)) return splicesOf(match.methods, statement.methods);
    const [has, needs] = [indentOf(statement.lines[0]), indentOf((match ?? old[0])?.lines[0])];
    const lines = statement.lines.map((line) =>
      line.trim() && line.startsWith(has) ? needs + line.slice(has.length) : line,
    );
    if (match) return [{ from: match.span[0] - 1, to: match.span[1], lines }];

    // An import goes after the imports. Anything else goes before what follows it in the code, or at the end.
    const isImport = statement.kind === 'import';
    const next = matches.slice(index).find(Boolean)?.span[0] ?? Infinity;
    const before = old.findLast(({ kind, span }) =>
      isImport ? kind === 'import' : kind !== 'comment' && span[1] < next,
    );
    const from = before?.span[1] ?? (old[0]?.lines[0]?.startsWith('#!') ? 1 : 0);
    return [{ from, to: from, lines: !before ? [...lines, ''] : isImport ? lines : ['', ...lines] }];
  });
}

/** The file with `code` in it. Code that leaves nothing out is the whole file. Otherwise the rest of the file stays. */
export async function mergeCode(path: string, file: string, code: string): Promise<string> {
  const lines = splitLines(file);
  const flush = code.replace(new RegExp(`^${indentOf(code.replace(/^\n+/, ''))}`, 'gm'), '');
  const [oldRoot, newRoot] = [await parse(path, file), await parse(path, flush)];
  if (!oldRoot || !newRoot) {
    // The model's own block of code ends at the first fence.
    if (/^```/m.test(file)) throw new Refusal(`Nothing was written: ${path} holds blocks of code. Use the shell.`);
    if (splitLines(code).length >= lines.length) return code;
    throw new Refusal(`Nothing was written: that is only a part of ${path}. Give the whole file.`);
  }
  if (newRoot.hasError && !oldRoot.hasError)
    throw new Refusal('Nothing was written: that code does not parse. Give whole functions or classes.');
  const [old, fresh] = [statementsIn(oldRoot, lines), statementsIn(newRoot, splitLines(flush))];
  if (!leavesOut(old, fresh)) return flush;

  const splices = splicesOf(old, fresh).sort((one, other) => one.from - other.from || one.to - other.to);
  if (!splices.length) throw new Refusal('Nothing was written: those are loose lines. Give the whole function.');
  if (splices.some(({ from }, index) => from < (splices[index - 1]?.to ?? 0)))
    throw new Refusal('Nothing was written: the code gives one function twice. Give only its new version.');
  for (const { from, to, lines: added } of splices.reverse()) lines.splice(from, to - from, ...added);
  return `${lines.join('\n')}\n`;
}
