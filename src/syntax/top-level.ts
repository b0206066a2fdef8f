// A file as a row of statements, each with what it defines.
import { groupBy } from '../core/collections.ts';
import { functionsIn, type NamedFunction } from './functions.ts';
import { ancestorsOf, partsOf } from './nodes.ts';
import { declaredNames, importsOf } from './outline.ts';
import type { Node } from './parse.ts';

export interface Statement {
  node: Node;
  /** With the attributes above it, which are statements of their own in Rust. */
  text: string;
  isImport: boolean;
  /** What it defines outside its functions, or the title of a test. Loose code has none. */
  names: string[];
  /** Those that are inside no other function. */
  functions: NamedFunction[];
}

const TEST = /^(test|it)\((['"`]).*?\2/;
const CONTROL = /^(for|if|while|try|with|switch|do|return)_/;
const FUNCTION = /function|lambda|^method_|^func_literal$|^closure_expression$/;

const isInFunction = (node: Node) => ancestorsOf(node).some(({ type }) => FUNCTION.test(type));

function withAttributes(node: Node): string {
  const above = node.previousNamedSibling;
  return above?.type === 'attribute_item' ? `${withAttributes(above)}\n${node.text}` : node.text;
}

export function statementsIn(root: Node): Statement[] {
  const topOf = (node: Node) => (ancestorsOf(node).at(-2) ?? node).id;
  const imports = new Set(importsOf(root).flatMap((node) => (isInFunction(node) ? [] : topOf(node))));
  const functions = groupBy(
    functionsIn(root).filter(({ node }) => !isInFunction(node)),
    ({ node }) => topOf(node),
  );
  return partsOf(root).flatMap((node) => {
    if (node.type === 'attribute_item') return [];
    const isControl = CONTROL.test(node.type);
    const isImport = node.type === 'future_import_statement' || (imports.has(node.id) && !isControl);
    const isCall = node.type === 'expression_statement' && !/assignment/.test(node.firstNamedChild?.type ?? '');
    const isLoose = isControl || isCall;
    const declared = isLoose || isImport ? [] : declaredNames(node).filter((name) => !isInFunction(name));
    const names = TEST.exec(node.text)?.slice(0, 1) ?? declared.map(({ text }) => text);
    return { node, text: withAttributes(node), isImport, names, functions: (!isLoose && functions.get(node.id)) || [] };
  });
}
