// Asked for an edit, a small model gives the new code as the old. So it gives only the new, which is placed by name.
// It also leaves things out and adds examples of use, so whatever it does not name stays, and loose lines are dropped.
import { groupBy } from '../../core/collections.ts';
import type { NamedFunction } from '../../syntax/functions.ts';
import { languageOf } from '../../syntax/languages.ts';
import { squeezed } from '../../syntax/nodes.ts';
import { type Node, parse } from '../../syntax/parse.ts';
import { type Statement, statementsIn } from '../../syntax/top-level.ts';
import { Refusal } from '../tool.ts';
import { splitLines } from './file-text.ts';
import { firstNumberIn, withoutNumbers } from './line-numbers.ts';

/** A function that loses more was most likely seen only in part. */
const MOST_LINES_LOST = 20;
/** The class that bare methods are put in, so that they parse. */
const HOLDER = 'BelayHolder';
const MODULE = /\bfrom ['"]?([^\s'";]+)|\brequire\(['"]([^'"]+)/;

interface Splice {
  from: number;
  to: number;
  text: string;
}

const refusal = (why: string) => new Refusal(`Nothing was written: ${why}`);
const wordsOf = (text: string): string[] => text.match(/[\w$]+/g) ?? [];
const replacing = ({ startIndex, endIndex }: Node, text: string): Splice => ({ from: startIndex, to: endIndex, text });
const indentOf = ({ startIndex, startPosition }: Node, file: string) =>
  /^[ \t]*/.exec(file.slice(startIndex - startPosition.column, startIndex))?.[0] ?? '';

class Merge {
  /** Names that are no longer imported. */
  readonly dropped: string[] = [];
  private readonly oldFunctions: NamedFunction[];
  private readonly byKey: Map<string, NamedFunction[]>;

  constructor(
    private readonly path: string,
    private readonly file: string,
    private readonly old: Statement[],
    private readonly code: string,
    private readonly fresh: Statement[],
  ) {
    this.oldFunctions = old.flatMap(({ functions }) => functions);
    this.byKey = groupBy(this.oldFunctions, (each) => this.keyOf(each));
  }

  splicesOf(statement: Statement): Splice[] {
    if (statement.isImport) return this.placeImport(statement);
    const { functions, names } = statement;
    const isKnown = (each: NamedFunction) => this.counterpart(each) || this.sibling(each);
    if (functions.some(isKnown)) return functions.flatMap((each) => this.placeFunction(each, statement));
    if (functions[0]?.fullName.startsWith(HOLDER)) throw refusal('give that method inside its class.');
    if (!names.length && !functions.length) return [];

    const [namesake, rival] = this.old.filter((each) => names[0] !== undefined && each.names[0] === names[0]);
    if (rival) throw refusal(`the file has ${names[0]} twice. Use the shell.`);
    // With no function beside it, a new variable is a line out of one.
    const isPiece = /^[a-z_]\w*$/.test(names[0] ?? '') && !this.fresh.some((each) => each.functions.length);
    if (!namesake) return isPiece ? [] : [this.placeNew(statement)];
    const lost = [...namesake.names, ...namesake.functions.map(({ name }) => name)].filter(
      (name) => !statement.text.includes(name),
    );
    if (lost.length) throw refusal(`the new ${names[0]} lacks ${lost.join(', ')}.`);
    const exported = statement.node.type !== namesake.node.type && /^export /.test(namesake.node.text);
    return [replacing(namesake.node, `${exported ? 'export ' : ''}${statement.node.text}`)];
  }

  /** A getter is not its setter, nor one overload another. */
  private keyOf({ name, head, parameters }: NamedFunction): string {
    const types = languageOf(this.path) === 'java' ? parameters.map(({ text }) => text.replace(/\w+$/, '')) : [];
    return squeezed([name, /\b[gs]et(?= \w)|\.(setter|deleter)\b|@overload/.exec(head)?.[0], ...types].join());
  }

  private counterpart(fresh: NamedFunction): NamedFunction | undefined {
    const alike = this.byKey.get(this.keyOf(fresh)) ?? [];
    const exact = alike.filter(({ fullName }) => fullName === fresh.fullName);
    const isBare = !fresh.owner || fresh.fullName.startsWith(HOLDER);
    const [match, rival] = exact.length || !isBare ? exact : alike;
    if (rival) throw refusal(`the file has ${fresh.name} twice. Give it inside its class.`);
    return match;
  }

  /** The last method of the class that it is in. */
  private sibling({ owner, name, fullName }: NamedFunction): NamedFunction | undefined {
    const prefix = fullName.slice(0, -name.length);
    return owner && prefix ? this.oldFunctions.findLast((each) => each.fullName === prefix + each.name) : undefined;
  }

  /** Only the function itself is replaced, so its `export`, decorators and comments stay. */
  private placeFunction(fresh: NamedFunction, statement: Statement): Splice[] {
    const match = this.counterpart(fresh);
    const { node } = match ?? this.sibling(fresh) ?? {};
    if (!node) throw refusal(`it is unclear where ${fresh.name} belongs.`);
    const [has, needs] = [indentOf(fresh.node, this.code), indentOf(node, this.file)];
    const shifted = (text: string) => text.replace(new RegExp(`\n${has}(?=.)`, 'g'), `\n${needs}`);
    if (!match) {
      const whole = fresh.node.parent?.type === 'decorated_definition' ? fresh.node.parent : fresh.node;
      const comma = fresh.owner?.type === 'object' ? ',' : '';
      return [{ from: node.endIndex, to: node.endIndex, text: `${comma}\n\n${needs}${shifted(whole.text)}` }];
    }
    if (node.type !== fresh.node.type) throw refusal(`keep its form, \`${match.head.trim()}\`.`);
    if (splitLines(node.text).length - splitLines(fresh.node.text).length > MOST_LINES_LOST)
      throw refusal(`that leaves out most of ${fresh.name}.`);
    const gainsExport = statement.node.type === 'export_statement' && node.parent?.type === 'program';
    return [replacing(node, `${gainsExport ? 'export ' : ''}${shifted(fresh.node.text)}`)];
  }

  private placeImport({ text }: Statement): Splice[] {
    const imports = this.old.filter(({ isImport }) => isImport);
    const beyond = (one: string, other: string) => wordsOf(one).filter((word) => !wordsOf(other).includes(word));
    if (imports.some((each) => !beyond(text, each.text).length)) return [];
    const moduleOf = (line: string) => MODULE.exec(line)?.slice(1).join('');
    const match = imports.find((each) =>
      moduleOf(text) ? moduleOf(text) === moduleOf(each.text) : /\(/.test(text) && !beyond(each.text, text).length,
    );
    if (match) {
      this.dropped.push(...beyond(match.text, text));
      return [replacing(match.node, text)];
    }
    const [first] = this.old;
    const before = imports.at(-1) ?? (/^r?["']/.test(first?.text ?? '') ? first : undefined);
    if (before) return [this.after(before, `\n${text}`)];
    const start = /^#!.*\n/.exec(this.file)?.[0].length ?? 0;
    return [{ from: start, to: start, text: `${text}\n\n` }];
  }

  /** After the last definition. It renames one only if it is the same but for its name, and all the others are given. */
  private placeNew(statement: Statement): Splice {
    const nameOf = ({ names, functions }: Statement) => names[0] ?? functions[0]?.fullName;
    const shapeOf = (each: Statement) =>
      squeezed(each.text.replace(/[\w$]+/g, (word) => (word === nameOf(each) ? '' : word)));
    const named = this.old.filter(nameOf);
    const given = new Set(this.fresh.map(nameOf));
    const [missing, other] = named.filter((each) => !given.has(nameOf(each)));
    if (missing && !other && named.length > 1 && shapeOf(missing) === shapeOf(statement))
      return replacing(missing.node, statement.node.text);
    return this.after(named.at(-1) ?? this.old.at(-1), `\n\n${statement.text}`);
  }

  /** Past any comment on its last line. */
  private after(statement: Statement | undefined, text: string): Splice {
    const end = statement?.node.endIndex ?? this.file.trimEnd().length;
    const at = end + (/^.*/.exec(this.file.slice(end))?.[0].length ?? 0);
    return { from: at, to: at, text };
  }
}

/** A file with no grammar can only be given whole. */
function wholeText(path: string, file: string, code: string): string {
  // The model's own block of code ends at the first fence.
  if (/^```/m.test(file)) throw refusal(`${path} holds blocks of code. Use the shell.`);
  if (splitLines(code).length >= splitLines(file).length) return code;
  throw refusal(`that is only a part of ${path}. Give the whole file.`);
}

async function parsed(path: string, given: string): Promise<{ code: string; root: Node }> {
  const bare = firstNumberIn(given) ? withoutNumbers(given) : given;
  const flush = bare.replace(new RegExp(`^${/^\n*([ \t]*)/.exec(bare)?.[1]}`, 'gm'), '');
  for (const code of [flush, `class ${HOLDER} {\n${flush}}`]) {
    const root = await parse(path, code);
    if (root && !root.hasError) return { code, root };
  }
  throw refusal('that code does not parse. Give whole functions.');
}

/** The file with the functions, constants and imports of `given` in it. */
export async function mergeCode(path: string, file: string, given: string): Promise<string> {
  const oldRoot = await parse(path, file);
  if (!oldRoot) return wholeText(path, file, given);
  const { code, root } = await parsed(path, given);
  const fresh = statementsIn(root);
  const merge = new Merge(path, file, statementsIn(oldRoot), code, fresh);
  const splices = fresh
    .flatMap((statement) => merge.splicesOf(statement))
    .sort((a, b) => a.from - b.from || a.to - b.to);
  if (!splices.length && !fresh.some(({ isImport }) => isImport))
    throw refusal('those are loose lines. Give the whole function.');
  if (splices.some(({ from }, index) => from < (splices[index - 1]?.to ?? 0)))
    throw refusal('the code gives one thing twice. Give only its new version.');

  const merged = splices.reduceRight(
    (text, splice) => text.slice(0, splice.from) + splice.text + text.slice(splice.to),
    file,
  );
  const stillUsed = merge.dropped.filter((name) => wordsOf(merged).includes(name));
  if (stillUsed.length)
    throw refusal(`${path} still uses ${stillUsed.join(', ')}. Change those functions too, or keep the import.`);
  if (!oldRoot.hasError && (await parse(path, merged))?.hasError) throw refusal(`${path} would no longer parse.`);
  return merged;
}
