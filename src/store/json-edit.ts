// Adds to and removes from JSON that a person keeps, and leaves every other byte alone: comments, layout and line ends.
// jsonc-parser's own `modify` deletes the comments beside a key that it removes, and moves or reformats others.
import { createScanner, type Node } from 'jsonc-parser';

const endOf = (node: Node) => node.offset + node.length;

/** Where the comma after a node is, if it has one. */
function commaAfter(text: string, node: Node): number | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(endOf(node));
  scanner.scan();
  return text[scanner.getTokenOffset()] === ',' ? scanner.getTokenOffset() : undefined;
}

function cut(text: string, start: number, end = start + 1): string {
  return text.slice(0, start) + text.slice(end);
}

function depthOf({ parent }: Node): number {
  return parent ? depthOf(parent) + Number(parent.type !== 'property') : 0;
}

/** Writes a value, given the text's unit of indentation. */
type Json = (unit: string) => string;

function unitOf(text: string): string {
  return text.match(/^[ \t]+(?=")/m)?.[0] ?? '  ';
}

/** A line break, and the indentation of a line at this depth. */
function breakAt(text: string, depth: number): string {
  return `${text.includes('\r\n') ? '\r\n' : '\n'}${unitOf(text).repeat(depth)}`;
}

export function withValue(text: string, old: Node, json: Json): string {
  const value = json(unitOf(text)).replaceAll('\n', breakAt(text, depthOf(old)));
  return text.slice(0, old.offset) + value + text.slice(endOf(old));
}

/** The text with one more item in a list or, with a `key`, in an object. */
export function withItem(text: string, container: Node, json: Json, key?: string): string {
  const unit = unitOf(text);
  const outer = breakAt(text, depthOf(container));
  const item = `\n${key ? `${JSON.stringify(key)}: ` : ''}${json(unit)}`.replaceAll('\n', outer + unit);
  const last = container.children?.at(-1);
  const close = endOf(container) - 1;
  const before = text.slice(0, close).trimEnd();
  const gap = text.slice(before.length, close);
  const tail = (gap.includes('\n') ? gap : outer) + text.slice(close);
  if (!last) return before + item + tail;
  if (commaAfter(text, last) !== undefined) return `${before}${item},${tail}`;
  return `${before.slice(0, endOf(last))},${before.slice(endOf(last))}${item}${tail}`;
}

/** The text without an item of a list, or a property. Strict JSON stays strict. */
export function withoutItem(text: string, item: Node): string {
  const siblings = item.parent?.children ?? [];
  const previous = siblings[siblings.indexOf(item) - 1];
  const own = commaAfter(text, item);
  const rest = own === undefined ? text : cut(text, own);
  // The line break before it may end a comment, and must then stay unless another follows.
  const endsLine = /^[ \t]*\r?\n/.test(rest.slice(endOf(item)));
  const start = endsLine ? rest.slice(0, item.offset).trimEnd().length : item.offset;
  const without = cut(rest, start, endOf(item));
  const comma = own === undefined && previous ? commaAfter(text, previous) : undefined;
  return comma === undefined ? without : cut(without, comma);
}
