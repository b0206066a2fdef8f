// The new version of one definition. What it does not mention stays: comments, decorators and `export`.
import { type Member, sliceOf } from '../../../syntax/members.ts';
import { ancestorsOf, fieldOf, partsOf } from '../../../syntax/nodes.ts';
import { declaredNames } from '../../../syntax/outline.ts';
import type { Node } from '../../../syntax/parse.ts';
import { splitLines } from '../file-text.ts';
import { indentAt, moved, refusal, type Splice, wordsOf } from './splice.ts';

/** A definition that loses more was most likely seen only in part. */
const MOST_LINES_LOST = 20;

/** Comments that a tool obeys. */
const DIRECTIVES = /\/\/(go:|nolint|export | ?(eslint|biome|prettier)-| ?@ts-).*\r?\n[ \t]*/g;

function addsTo(old: string, fresh: string): boolean {
  const known = new Set(wordsOf(old));
  return wordsOf(fresh).some((word) => !known.has(word));
}

/** Other comments are as often about the reply as about the code. Go's documentation begins with the name. */
function isDocumented(member: Member): boolean {
  const comments = sliceOf(member, 'comments', 'marks');
  return /^\/(\*\*|\/\/)/.test(comments) || comments.startsWith(`// ${member.name} `);
}

/** Marks of one family stand for each other. */
function familyOf({ text }: Node): string {
  return /(static|class)method$|property$/.test(text) ? 'binding' : text.replace(/\(.*/s, '');
}

/** Their order matters, so the given ones take the place of the first that they replace. */
function newMarks(old: Member, fresh: Member, indent: string): Splice[] {
  if (fresh.marks.every(({ text }) => old.marks.some((mark) => mark.text === text))) return [];
  const families = fresh.marks.map(familyOf);
  const isKept = (mark: Node) => !families.includes(familyOf(mark));
  const first = old.marks.every(isKept) ? old.marks.length : old.marks.findIndex((mark) => !isKept(mark));
  const lines = old.marks.map((mark) => (isKept(mark) ? `${mark.text}\n${indent}` : ''));
  lines.splice(first, 0, moved(fresh, fresh.at.marks, fresh.at.access, indent));
  return [{ from: old.at.marks, to: old.at.access, text: lines.join('') }];
}

/** All that stands before the definition itself. It gains an `export` only if it `mayExport`. */
export function newFront(old: Member, fresh: Member, mayExport: boolean): Splice[] {
  const indent = indentAt(old.source, old.at.marks);
  const access = sliceOf(fresh, 'access', 'core');
  const given = moved(fresh, fresh.at.comments, fresh.at.marks, indent);
  const directives = sliceOf(old, 'comments', 'marks').match(DIRECTIVES) ?? [];
  const comments = given + directives.map((line) => (given.includes(line.trim()) ? '' : line)).join('');
  const gainsAccess =
    !old.group && (mayExport || !access.startsWith('export')) && addsTo(sliceOf(old, 'access', 'core'), access);
  return [
    ...(isDocumented(fresh) ? [{ from: old.at.comments, to: old.at.marks, text: comments }] : []),
    ...newMarks(old, fresh, indent),
    ...(gainsAccess ? [{ from: old.at.access, to: old.at.core, text: access }] : []),
  ];
}

/** Where a container's head ends: at its brace, or at Python's colon. */
function openingOf({ body, at }: Member): number {
  const colon = body?.type === 'block' ? body.parent?.children.find(({ type }) => type === ':') : undefined;
  return (colon ?? body)?.startIndex ?? at.end;
}

/** A head, as `class A(B)`, that only leaves something out changes nothing. */
export function newHead(old: Member, fresh: Member): Splice[] {
  const [before = '', after = ''] = [old, fresh].map((each) => each.source.slice(each.at.core, openingOf(each)));
  const isNew = !old.group && !fresh.group && addsTo(`${before} const let var`, after);
  return isNew ? [{ from: old.at.core, to: openingOf(old), text: after }] : [];
}

/** For a container that was empty. */
export function newBody(old: Member, fresh: Member): Splice {
  const endOf = ({ body, at }: Member) => body?.endIndex ?? at.end;
  const text = moved(fresh, openingOf(fresh), endOf(fresh), indentAt(old.source, old.at.marks));
  return { from: openingOf(old), to: endOf(old), text };
}

/** The first statement of a Python function, and whether it is a docstring. */
function firstStatementOf({ node, kind }: Member): { first?: Node; isDocstring: boolean } {
  const [first] = kind === 'function' ? partsOf(fieldOf(fieldOf(node, 'definition') ?? node, 'body')) : [];
  return { first, isDocstring: first?.parent?.type === 'block' && /^r?("{3}|'{3})/.test(first.text) };
}

/** The new definition's text, with the old docstring if it has none. */
function coreOf(old: Member, fresh: Member, indent: string): string {
  const [before, after] = [firstStatementOf(old), firstStatementOf(fresh)];
  const { core, end } = fresh.at;
  const start = after.first?.startIndex ?? end;
  const bodyIndent = indentAt(fresh.source, start);
  if (!before.isDocstring || after.isDocstring || bodyIndent.length !== after.first?.startPosition.column)
    return moved(fresh, core, end, indent);
  const inner = indent + bodyIndent.slice(indentAt(fresh.source, core).length);
  return `${moved(fresh, core, start, indent)}${before.first?.text}\n${inner}${moved(fresh, start, end, indent)}`;
}

/** The fields of a type, say, but not the variables of a function. */
function partsNamedIn({ node }: Member): string[] {
  const isInFunction = (name: Node) =>
    ancestorsOf(name).some(
      (each) => each.startIndex >= node.startIndex && /function|lambda|parameters$|^block$|^func_/.test(each.type),
    );
  const constants = node
    .descendantsOfType('enum_body')
    .flatMap((body) => partsOf(body).map((each) => fieldOf(each, 'name') ?? each));
  return [...declaredNames(node), ...constants.filter(({ type }) => type.endsWith('identifier'))].flatMap((name) =>
    isInFunction(name) ? [] : name.text,
  );
}

export function newCore(old: Member, fresh: Member): Splice {
  const given = new Set(partsNamedIn(fresh));
  const lost = old.kind === 'function' ? [] : partsNamedIn(old).filter((name) => name !== old.name && !given.has(name));
  if (lost.length) throw refusal(`the new ${old.name} lacks ${[...new Set(lost)].join(', ')}. Give all of it.`);
  const indent = indentAt(old.source, old.at.marks);
  const text = coreOf(old, fresh, indent);
  // Lines may have moved to a new function.
  const kept = new Set(splitLines(fresh.source).map((line) => line.trim()));
  const lines = splitLines(sliceOf(old, 'core'));
  const gone = lines.filter((line) => !kept.has(line.trim()));
  if (Math.min(gone.length, lines.length - splitLines(text).length) > MOST_LINES_LOST)
    throw refusal(`that leaves out most of ${old.name}. Give all of it.`);

  if (!old.group && !fresh.group) return { from: old.at.core, to: old.at.end, text };
  if (!old.spec || !fresh.spec) throw refusal(`keep the form of ${old.name}, \`${splitLines(old.node.text)[0]}\`.`);
  const spec = moved(fresh, fresh.spec.startIndex, fresh.spec.endIndex, indent);
  return { from: old.spec.startIndex, to: old.spec.endIndex, text: spec };
}
