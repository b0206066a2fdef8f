// Joins a given import, or list of exports, with those of a file.
import { type Binding, bindingsIn } from '../../../syntax/bindings.ts';
import { type Member, membersIn, sliceOf } from '../../../syntax/members.ts';
import type { Node } from '../../../syntax/parse.ts';
import { endOfLine, indentAt, insertion, moved, refusal, type Splice, spliced, wordsOf } from './splice.ts';

/** The words of a file, outside its imports. */
export function wordsInCode(root: Node, file: string): Set<string> {
  return new Set(membersIn(root, file).flatMap(({ kind, node }) => (kind === 'import' ? [] : wordsOf(node.text))));
}

/** In the order of the alphabet, if the list is. */
function besideOthers(binding: Binding, others: Binding[], file: string): Splice | undefined {
  const { text, type } = binding.node;
  const isGo = type === 'import_spec';
  const list = others.filter((other) => other.list !== undefined && (isGo || other.list === binding.list));
  const next = list.find(({ node }) => node.text > text && node.type !== 'self')?.node;
  const node = next ?? list.at(-1)?.node;
  if (!node) return undefined;
  const indent = indentAt(file, node.startIndex);
  const gap = `${isGo ? '' : ','}${indent.length === node.startPosition.column ? `\n${indent}` : ' '}`;
  if (next) return insertion(node.startIndex, text + gap);
  return insertion(isGo ? endOfLine(file, node.endIndex) : node.endIndex, gap + text);
}

/** An export goes last. An import follows the one that begins most like it, as `import b` does `import a`. */
function asStatement(fresh: Member, members: Member[], file: string): Splice {
  const text = moved(fresh, fresh.at.marks, fresh.at.end, '');
  const atEnd = insertion(file.trimEnd().length, `${members.at(-1)?.kind === fresh.kind ? '' : '\n'}\n${text}`);
  if (fresh.kind === 'export') return atEnd;
  const firstCode = members.findIndex(({ kind }) => kind === 'function' || kind === 'container');
  const imports = members.slice(0, firstCode < 0 ? undefined : firstCode).filter(({ kind }) => kind === 'import');
  const words = wordsOf(text);
  const startsAlike = (count: number) =>
    imports.findLast(({ node }) => wordsOf(node.text).slice(0, count).join() === words.slice(0, count).join());
  const last = fresh.node.type !== 'future_import_statement' && (startsAlike(2) ?? startsAlike(1) ?? imports.at(-1));
  if (last) {
    const isGuarded = [last, fresh].some(({ node }) => /^(if|try)_/.test(node.type));
    return insertion(endOfLine(file, last.at.end), `${isGuarded ? '\n' : ''}\n${text}`);
  }
  const first = members.find(({ kind }) => kind !== 'prologue');
  return first
    ? insertion(first.group?.startIndex ?? first.at.comments, `${text}\n${first.kind === 'import' ? '' : '\n'}`)
    : atEnd;
}

/** No old name is dropped, but for one that `isOrphan`: the change has taken away its last use. */
export function withImport(root: Node, file: string, fresh: Member, isOrphan: (name: string) => boolean): string {
  const members = membersIn(root, file);
  const statements = members.flatMap((member) =>
    member.kind === fresh.kind ? { member, bindings: bindingsIn(member.node) } : [],
  );
  const old = statements.flatMap(({ bindings }) => bindings);
  const given = bindingsIn(fresh.node);
  const isThere = ({ name, module, original, isType }: Binding) =>
    old.some(
      (each) => each.name === name && each.module === module && each.original === original && (isType || !each.isType),
    ) ||
    (fresh.kind === 'export' &&
      members.some((each) => each.name === name && /^export\s+$/.test(sliceOf(each, 'access', 'core'))));
  const added = given.filter((binding) => !isThere(binding));

  // The same thing may come from another module now. `import datetime` is not `from datetime import datetime`.
  const isGiven = ({ name, original }: Binding) =>
    given.some((each) => each.name === name && each.original === original);
  const isDropped = ({ name, module, node }: Binding) =>
    isOrphan(name) && (node.type === 'import_spec' || given.some((each) => each.module === module));
  const outdated = statements.find(
    ({ bindings }) =>
      bindings.some((each) => isDropped(each) || added.length) &&
      bindings.every((each) => isGiven(each) || isDropped(each)) &&
      old.every((each) => bindings.includes(each) || !given.some(({ name }) => name === each.name)),
  )?.member;
  if (outdated)
    return spliced(file, [
      { from: outdated.at.core, to: outdated.at.end, text: moved(fresh, fresh.at.core, fresh.at.end, '') },
    ]);

  if (!added.length) return file;
  const clash = old.find(({ name }) => added.some((each) => each.name === name));
  if (clash) throw refusal(`the file has another ${clash.name}, from ${clash.module}. Use another name, or the shell.`);
  const beside = added.flatMap((binding) => besideOthers(binding, old, file) ?? []);
  if (beside.length === added.length) return spliced(file, beside);
  if (added.length < given.length)
    throw refusal(`${fresh.kind} only what is new: ${added.map(({ name }) => name).join(', ')}.`);
  return spliced(file, [asStatement(fresh, members, file)]);
}
