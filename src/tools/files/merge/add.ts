// Where new members go in a scope, so that each comes after what it needs and before what needs it.
import { isSignature, type Member, namesUsedBy, sliceOf } from '../../../syntax/members.ts';
import type { Node } from '../../../syntax/parse.ts';
import { endOfLine, indentAt, insertion, moved, refusal, type Splice } from './splice.ts';

/** The members of a file, a class or an object, and what has been given for them. */
export interface Scope {
  node: Node;
  members: Member[];
  /** The new version of each member that has one. */
  versions: Map<Member, Member>;
  added: Member[];
}

/** These stay at the end of a file. */
function isClosing(member: Member): boolean {
  const isExport = member.kind === 'export' || /^(default$|module\.exports|exports\.)/.test(member.name);
  return isExport || sliceOf(member, 'marks', 'access').includes('cfg(test)');
}

export function isClassBody({ type, parent }: Node): boolean {
  return type === 'class_body' || /^(class_definition|(impl|trait)_item)$/.test(parent?.type ?? '');
}

/** For each new member, how many old ones come before it. */
function slotsIn({ node, members, versions, added }: Scope): Map<Member, number> {
  const after = (holds: (member: Member) => boolean) => members.findLastIndex(holds) + 1;
  const upTo = (holds: (member: Member) => boolean) =>
    members.some(holds) ? members.findIndex(holds) : members.length;
  const top = upTo(({ kind }) => kind !== 'prologue' && kind !== 'import');
  const users = members.map((member, slot) => ({ slot, uses: namesUsedBy((versions.get(member) ?? member).node) }));
  const slots = new Map<Member, number>();

  function slotOf(member: Member, uses: Set<string>): number {
    if (member.kind === 'prologue') return 0;
    if (member.kind === 'import') return top;
    if (node.type === 'object') return members.length;
    const isValue = member.kind !== 'function';
    const needed = isValue ? after(({ name }) => uses.has(name)) : 0;
    // The order of fields and of overloads matters, so the given one is kept.
    const isGivenLater = (old: Member) => (versions.get(old)?.at.core ?? 0) > member.at.core;
    const latest = upTo(
      (old) => (isValue && isGivenLater(old)) || (old.name === member.name && isSignature(member) && !isSignature(old)),
    );
    if (isClassBody(node)) {
      const firstMethod = upTo(({ kind }) => kind === 'function' && member.kind === 'value');
      return Math.max(needed, Math.min(latest, firstMethod));
    }
    const firstUser = Math.min(...users.flatMap((user) => (user.uses.has(member.name) ? user.slot : [])));
    const last = after((each) => each.name !== '' && (isClosing(member) || !isClosing(each))) || top;
    return Math.max(top, needed, Math.min(latest, firstUser, last));
  }

  for (const member of added.toReversed()) {
    const uses = namesUsedBy(member.node);
    const slot = slotOf(member, uses);
    slots.set(member, slot);
    users.push({ slot, uses });
  }
  return slots;
}

/** With its comments, less one that only names the file. A member of a group brings the whole group. */
function wholeText(member: Member, indent: string): string {
  const { group, at } = member;
  if (group)
    return moved(
      { ...member, node: group, at: { ...at, marks: group.startIndex } },
      group.startIndex,
      group.endIndex,
      indent,
    );
  return moved(member, at.comments, at.end, indent).replace(/^(\/\/|#) \S+\.\w+\r?\n[ \t]*/, '');
}

function gapBetween(one: Member, other: Member, { type }: Node): string {
  const isShort = (member: Member) =>
    !/^(function|container)$/.test(member.kind) && !sliceOf(member, 'comments').includes('\n');
  if (type === 'object' || (one.kind === other.kind && isShort(one) && isShort(other))) return '\n';
  const isPythonDefinition = ({ node }: Member) => type === 'module' && node.type.endsWith('_definition');
  return [one, other].some(isPythonDefinition) ? '\n\n\n' : '\n\n';
}

/** For a member that was given in one declaration with old ones. Its place there may be its value, as with `iota`. */
export function additionToGroup({ members, versions }: Scope, fresh: Member): Splice | undefined {
  const known = members.filter((old) => fresh.group && versions.get(old)?.group?.id === fresh.group.id);
  if (!known.length) return undefined;
  const group = known[0]?.group;
  const next = known.find((old) => (versions.get(old)?.at.core ?? 0) > fresh.at.core);
  const beside = next ?? members.findLast((old) => old.group?.id === group?.id);
  if (!group || !beside?.group) throw refusal(`declare ${fresh.name} apart from ${known[0]?.name}.`);
  const { source, at, node } = beside;
  const indent = indentAt(source, at.marks);
  const text = moved(fresh, fresh.at.comments, fresh.at.end, indent);
  const isGo = node.type.endsWith('_spec');
  const gap = isGo ? `\n${indent}` : ', ';
  return next ? insertion(at.comments, text + gap) : insertion(isGo ? endOfLine(source, at.end) : at.end, gap + text);
}

export function additionsTo(scope: Scope): Splice[] {
  const { node, members, added } = scope;
  const slots = added.length ? slotsIn(scope) : new Map();
  const latest = new Map<number, Member>();
  const commas = new Map<number, Splice>();
  const splices = added.flatMap((member, index): Splice[] => {
    if (member.group && member.group.id === added[index - 1]?.group?.id) return [];
    const slot = slots.get(member) ?? 0;
    const beside = members[Math.max(slot - 1, 0)];
    if (!beside) return [insertion(node.endIndex, `${index ? '\n' : ''}${wholeText(member, '')}\n`)];
    const { source, group, at } = beside;
    const indent = indentAt(source, group?.startIndex ?? at.marks);
    const text = wholeText(member, indent);
    const isOneLine = node.parent !== null && node.type !== 'block' && !node.text.includes('\n');
    const gap = isOneLine ? ' ' : gapBetween(latest.get(slot) ?? beside, member, node) + indent;
    if (!slot) return [insertion(group?.startIndex ?? at.comments, text + gap)];

    latest.set(slot, member);
    const end = group?.endIndex ?? at.end;
    const sharesLine = isOneLine || (node.parent && node.type !== 'block' && node.endIndex <= endOfLine(source, end));
    const place = sharesLine ? end : endOfLine(source, end);
    if (node.type !== 'object') return [insertion(place, gap + text)];
    if (sharesLine) return [insertion(place, `,${gap}${text}`)];
    const hasComma = beside.node.nextSibling?.type === ',';
    if (!hasComma) commas.set(end, insertion(end, ','));
    return [insertion(place, `${gap}${text}${hasComma || index < added.length - 1 ? ',' : ''}`)];
  });
  return [...commas.values(), ...splices];
}
