// A file as a row of named statements.
import { functionsIn, type NamedFunction } from './functions.ts';
import { COMMENTS, type LineRange, spanOf } from './nodes.ts';
import { declaredNames, importsOf } from './outline.ts';
import type { Node } from './parse.ts';

/** One at the top of a file, or a method. */
export interface Statement {
  kind: 'import' | 'function' | 'comment' | 'other';
  /** What it defines, the module that it imports from, or the call and title of a test. */
  name?: string;
  span: LineRange;
  lines: string[];
  methods: Statement[];
}

const MODULE = /\bfrom ['"]?([^\s'";]+)|\brequire\(['"]([^'"]+)/;
const TITLED_CALL = /^[\w.]+\((['"`]).*?\1(?=,.*(=>|function))/;
const CONTROL = /^(for|if|while|try|with|switch|do|return)_/;

export function statementsIn(root: Node, lines: string[]): Statement[] {
  const functions = functionsIn(root);
  const importLines = new Set(importsOf(root).map((node) => spanOf(node)[0]));
  const at = (node: Node, kind: Statement['kind'], name?: string, methods: NamedFunction[] = []): Statement => {
    const span = spanOf(node);
    const inner = methods.map((method) => at(method.node, 'function', method.name));
    return { kind, name, span, lines: lines.slice(span[0] - 1, span[1]), methods: inner };
  };
  return root.namedChildren.map((node) => {
    const [first, last] = spanOf(node);
    if (COMMENTS.includes(node.type)) return at(node, 'comment');
    if (importLines.has(first))
      return at(node, 'import', `from ${MODULE.exec(node.text)?.slice(1).join('') ?? node.text}`);
    if (CONTROL.test(node.type)) return at(node, 'other');
    const title = TITLED_CALL.exec(node.text)?.[0];
    if (title) return at(node, 'function', title);
    const inside = functions.filter((each) => spanOf(each.node)[0] >= first && spanOf(each.node)[1] <= last);
    const [outer] = inside;
    // Go's methods have an owner too, and stand at the top.
    if (outer && (!outer.owner || outer.node.id === node.id)) return at(node, 'function', outer.fullName);
    const methods = inside.filter(({ owner }) => owner);
    return at(node, 'other', node.type === 'impl_item' ? lines[first - 1] : declaredNames(node)[0]?.text, methods);
  });
}
