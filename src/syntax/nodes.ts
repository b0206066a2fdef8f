// Ways about a syntax tree that hold for every grammar.
import type { Node } from './parse.ts';

/** The first and the last of some lines, counted from 1. */
export type LineRange = [first: number, last: number];

export const COMMENTS = ['comment', 'line_comment', 'block_comment'];

export function spanOf({ startPosition, endPosition }: Node): LineRange {
  // Rust's line comments take in their line break.
  const last = endPosition.column === 0 ? endPosition.row : endPosition.row + 1;
  return [startPosition.row + 1, Math.max(last, startPosition.row + 1)];
}

export function linesIn([first, last]: LineRange): number[] {
  return Array.from({ length: last - first + 1 }, (_, index) => first + index);
}

/** The first of these fields that a node has. Grammars name the same part differently. */
export function fieldOf(node: Node | null | undefined, ...names: string[]): Node | undefined {
  return names.map((name) => node?.childForFieldName(name)).find(Boolean) ?? undefined;
}

/** Its named children, less comments. */
export function partsOf(node: Node | null | undefined): Node[] {
  return node?.namedChildren.filter(({ type }) => !COMMENTS.includes(type)) ?? [];
}

/** From the parent up to the root. */
export function ancestorsOf(node: Node): Node[] {
  const ancestors: Node[] = [];
  for (let parent = node.parent; parent; parent = parent.parent) ancestors.push(parent);
  return ancestors;
}

/** The attributes above an item of Rust, or the decorators above a function of Python or TypeScript. */
export function marksAbove(node: Node): Node[] {
  const marks: Node[] = [];
  for (let above = node.previousNamedSibling; above; above = above.previousNamedSibling) {
    if (/^(attribute_item|decorator)$/.test(above.type)) marks.unshift(above);
    else if (!above.type.endsWith('comment')) break;
  }
  return marks;
}

/** The code with its layout removed, to compare with other code. */
export function squeezed(code: string): string {
  return code.replace(/\s+/g, '').replaceAll("'", '"');
}

/** The matches of a global pattern that begin in code, and not in a comment or a string, each with its first token. */
export function matchesInCode(root: Node, text: string, pattern: RegExp): { node: Node; match: RegExpExecArray }[] {
  return [...text.matchAll(pattern)].flatMap((match) => {
    const node = root.descendantForIndex(match.index, match.index + 1);
    const isText = /comment|^string|string_(literal|content|fragment)|text|^regex/.test(node?.type ?? '');
    return node && !isText ? { node, match } : [];
  });
}
