// A file's functions, in one shape for every language.
import { ancestorsOf, fieldOf, marksAbove, partsOf } from './nodes.ts';
import type { Node } from './parse.ts';

const FUNCTIONS = [
  ...['function_declaration', 'function_expression', 'arrow_function', 'method_definition'],
  ...['generator_function_declaration', 'function_definition', 'lambda', 'method_declaration', 'function_item'],
];
const OWNER =
  /^(class|class_definition|\w*(class|interface|enum|record)_declaration|(impl|trait)_item|object(_creation_expression)?)$/;
const BINDING = /^(variable_declarator|assignment(_expression)?|pair|(public_)?field_definition)$/;
const BLOCK = /^(statement_block|block|statement_list)$/;
/** Statements that do nothing: Python's `pass`, `...` and docstrings, and a lone semicolon. */
const FILLER = /^(pass|\.\.\.|;|r?("""|''')[\s\S]*\2)$/;

export interface NamedFunction {
  node: Node;
  name: string;
  /** With the name of its class, trait or receiver. */
  fullName: string;
  /** The class, trait, `impl` or object that holds it, or Go's receiver. */
  owner?: Node;
  /** Its decorators, attributes, modifiers and signature. */
  head: string;
  /** Less `self`. */
  parameters: Node[];
  body: Node;
}

/** What a block does, less comments and fillers. Anything but a block is its own one statement. */
export function statementsOf(body: Node | undefined): Node[] {
  if (!body) return [];
  if (!BLOCK.test(body.type)) return FILLER.test(body.text) ? [] : [body];
  return partsOf(body).flatMap((part) => statementsOf(part));
}

function attributesOf(node: Node): string {
  return marksAbove(node)
    .map(({ text }) => `${text}\n`)
    .join('');
}

function named(node: Node): NamedFunction | undefined {
  const { parent } = node;
  const binding = parent && BINDING.test(parent.type) ? fieldOf(parent, 'name', 'left', 'key', 'property') : undefined;
  const name = (binding ?? fieldOf(node, 'name'))?.text.split('.').at(-1);
  const body = fieldOf(node, 'body');
  if (!name || !body) return undefined;
  const holder = ancestorsOf(node).find(({ type }) => OWNER.test(type) || FUNCTIONS.includes(type));
  const receiver = partsOf(fieldOf(node, 'receiver'))[0];
  const owner = receiver ?? (holder && OWNER.test(holder.type) ? holder : undefined);
  const list = fieldOf(node, 'parameters');
  const parameters = list ? partsOf(list) : node.childrenForFieldName('parameter');
  return {
    node,
    name,
    fullName: [fieldOf(owner, 'type', 'name')?.text, name].filter(Boolean).join('.'),
    owner,
    head: attributesOf(node) + node.text.slice(0, body.startIndex - node.startIndex),
    parameters: parameters.filter(({ type, text }) => type !== 'self_parameter' && !/^(self|cls)$/.test(text)),
    body,
  };
}

const known = new WeakMap<Node, NamedFunction[]>();

/** The functions that have a name and a body, outermost first. */
export function functionsIn(root: Node): NamedFunction[] {
  const functions = known.get(root) ?? root.descendantsOfType(FUNCTIONS).flatMap((node) => named(node) ?? []);
  known.set(root, functions);
  return functions;
}

/** The innermost function with a name that holds a node. */
export function functionAround(node: Node): NamedFunction | undefined {
  for (const ancestor of ancestorsOf(node)) {
    const found = FUNCTIONS.includes(ancestor.type) && named(ancestor);
    if (found) return found;
  }
  return undefined;
}

/** Whether a node is part of the tests that a Rust file holds beside its code. */
export function isInlineTest(node: Node): boolean {
  const items = [node, ...ancestorsOf(node)].filter(({ type }) => type.endsWith('_item'));
  return items.some((item) => /#\[(cfg\((all\()?test\b|(\w+::)*(test|rstest|bench)\b)/.test(attributesOf(item)));
}
