// A plain variable that nothing needs is an example of use, or a line out of a function.
import { type Member, namesUsedBy, sliceOf } from '../../../syntax/members.ts';
import type { Scope } from './add.ts';
import { wordsOf } from './splice.ts';

/** In JavaScript or Python, with a name in lower case, and not exported. */
function isPlain(member: Member): boolean {
  const { kind, name, node, spec } = member;
  const isVariable = spec ? spec.type === 'variable_declarator' : node.type === 'expression_statement';
  const isExported = /^(module\.)?exports\b/.test(name) || sliceOf(member, 'access', 'core') !== '';
  return isVariable && kind !== 'function' && /^[a-z{[]/.test(name) && !isExported;
}

/** Those of a file's new members that should not be added. */
export function examplesIn({ node: root, members, added }: Scope, given: Member[]): Member[] {
  const examples = new Set(added.filter(isPlain));
  if (!examples.size) return [];
  const kept = given.filter((member) => !examples.has(member) && member.kind !== 'loose');
  const needed = new Set([root, ...kept.map(({ node }) => node)].flatMap((node) => [...namesUsedBy(node)]));
  const defined = new Set([...members, ...kept].map(({ name }) => name));
  for (const member of [...examples].reverse()) {
    const words = wordsOf(member.name);
    const isNeeded = member.name.includes('.') ? defined.has(words[0] ?? '') : words.some((word) => needed.has(word));
    if (!isNeeded) continue;
    examples.delete(member);
    for (const name of namesUsedBy(member.node)) needed.add(name);
  }
  return [...examples];
}
