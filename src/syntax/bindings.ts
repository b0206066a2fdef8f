// The names that an import brings in, or that a list of exports gives out.
import { ancestorsOf, fieldOf, partsOf, squeezed } from './nodes.ts';
import type { Node } from './parse.ts';

export interface Binding {
  node: Node;
  /** What the file calls it. Where it has no name, as with `*`, this says what it is. */
  name: string;
  module: string;
  /** What the module calls it. Empty for the module itself. */
  original: string;
  /** It is there for the type checker alone. */
  isType?: boolean;
  /** Set where a neighbour can be written beside it. Those with the same value may be neighbours. */
  list?: string;
}

const unquoted = (node: Node | undefined) => node?.text.replace(/['"`]/g, '') ?? '';

function inJavaScript(statement: Node): Binding[] {
  const required = /require\(['"]([^'"]*)/.exec(statement.text)?.[1];
  const module = (required ?? unquoted(fieldOf(statement, 'source'))).replace(/^node:/, '');
  const list = squeezed(`${/^(import|export)( type\b)?/.exec(statement.text)?.[0] ?? 'require'} ${module}`);
  const [pattern] = statement.descendantsOfType('variable_declarator').flatMap((each) => fieldOf(each, 'name') ?? []);
  const clause = partsOf(statement).find(({ type }) => type.endsWith('_clause'));
  const parts = pattern ? [pattern] : clause?.type === 'export_clause' ? [clause] : partsOf(clause);
  if (!parts.length) return [{ node: statement, name: squeezed(statement.text), module, original: '' }];
  return parts.flatMap((part): Binding[] => {
    if (!part.text.startsWith('{'))
      return [{ node: part, name: part.text.replace(/^\* as /, ''), module, original: '' }];
    return partsOf(part).map((node) => {
      const original = (fieldOf(node, 'name', 'key') ?? node).text;
      return { node, name: fieldOf(node, 'alias', 'value')?.text ?? original, module, original, list };
    });
  });
}

function inPython(statement: Node): Binding[] {
  const from =
    statement.type === 'import_statement' ? undefined : (fieldOf(statement, 'module_name')?.text ?? '__future__');
  const names = statement.childrenForFieldName('name');
  if (!names.length) return [{ node: statement, name: `${from}.*`, module: from ?? '', original: '*' }];
  return names.map((node) => {
    const { text } = fieldOf(node, 'name') ?? node;
    const name = fieldOf(node, 'alias')?.text ?? text;
    return from ? { node, name, module: from, original: text, list: from } : { node, name, module: text, original: '' };
  });
}

function inGo(statement: Node): Binding[] {
  return statement.descendantsOfType('import_spec').map((node) => {
    const [module, alias] = [unquoted(fieldOf(node, 'path')), fieldOf(node, 'name')?.text];
    const name = alias ?? module.replace(/\/v\d+$/, '').replace(/.*\//, '');
    const list = node.parent?.type === 'import_spec_list' ? '' : undefined;
    return { node, name: /^[_.]$/.test(name) ? squeezed(node.text) : name, module, original: '', list };
  });
}

/** Rust's and Java's, which are paths. */
function ofPath(node: Node, path: string, list?: string): Binding {
  const [whole = '', alias] = path.replace(/::self\b/, '').split(' as ');
  const [, module = '', original = ''] = /^(.*?)[:.]*([\w*]*)$/s.exec(whole) ?? [];
  return { node, name: original === '*' || alias === '_' ? path : (alias ?? original), module, original, list };
}

function inRust(node: Node, prefix = ''): Binding[] {
  const list = node.type === 'use_list' ? node : fieldOf(node, 'list');
  if (!list) return [ofPath(node, prefix + node.text, node.parent?.type === 'use_list' ? prefix : undefined)];
  const path = fieldOf(node, 'path');
  return partsOf(list).flatMap((part) => inRust(part, path ? `${prefix}${path.text}::` : prefix));
}

export function bindingsIn(statement: Node): Binding[] {
  const { type, text } = statement;
  const isPython = (ancestorsOf(statement).at(-1) ?? statement).type === 'module';
  if (/^(if|try)_statement$/.test(type)) {
    const guarded = statement.descendantsOfType(['import_statement', 'import_from_statement']);
    return guarded
      .flatMap(inPython)
      .map((binding) => ({ ...binding, list: undefined, isType: text.startsWith('if TYPE_CHECKING') }));
  }
  if (isPython) return inPython(statement);
  if (type === 'use_declaration') return inRust(fieldOf(statement, 'argument') ?? statement);
  if (statement.descendantsOfType('import_spec').length) return inGo(statement);
  if (/^(import|extern_crate)_declaration$/.test(type))
    return [ofPath(statement, text.replace(/^(import( static)?|extern crate) |;$/g, ''))];
  return inJavaScript(statement).map((each) => ({
    ...each,
    isType: /^import type /.test(text) || /^type /.test(each.node.text),
  }));
}
