// A file, a class or a block as a row of members, each with what it defines, in one shape for every language.
import { ancestorsOf, COMMENTS, fieldOf, marksAbove, partsOf, squeezed } from './nodes.ts';
import { declaredNames } from './outline.ts';
import type { Node } from './parse.ts';

interface Identity {
  /** A `prologue` has to come first, as a docstring does. `loose` code defines nothing. */
  kind: 'prologue' | 'import' | 'export' | 'function' | 'container' | 'value' | 'loose';
  /** As the code refers to it. A test has its title. */
  name: string;
  /** Tells it from the others in its scope: a getter from its setter, and one overload from another. */
  key: string;
  /** Where a container's own members are. */
  body?: Node;
}

export interface Member extends Identity {
  node: Node;
  /** The text of its file. */
  source: string;
  /** Its decorators, attributes and annotations. */
  marks: Node[];
  /** Where each part begins: the comments above it, its marks, `export` or `pub`, and the definition itself. */
  at: { comments: number; marks: number; access: number; core: number; end: number };
  /** A variable without its keyword. */
  spec?: Node;
  /** The statement that declares it along with others. */
  group?: Node;
}

const MARK = /^(decorator|attribute_item|(marker_)?annotation)$/;
const ACCESS = /^(export\s+(default\s+)?|pub(\(.*?\))?\s+|(public|protected|private)\s+)?/;
const IMPORT = /^(import_(from_)?statement|(import|use|extern_crate)_declaration|future_import_statement)$/;
const PROLOGUE = /^(string|hash_bang_line|inner_attribute_item|package_(clause|declaration))$/;
const WRAPPER = /^(decorated_definition|(expression|export)_statement|(as|satisfies)_expression|ambient_declaration)$/;
const FUNCTION = /function|lambda|^(method|constructor)_|^func_literal$/;
const CONTAINER = /^(class(_definition)?|\w*class_declaration|(impl|trait|mod)_item|internal_module)$/;
const DEFINITION =
  /(declaration|definition|declarator|signature|_item|_spec|_alias)$|^(pair|assignment(_expression)?)$/;
const SPEC = /^(variable_declarator|(var|const|type)_spec|type_alias)$/;
/** These may share their name with a value. */
const APART = /^(interface|type_alias)_declaration$|^(internal_module|mod_item|macro_definition)$/;
const TEST_HOOK = /^(test\.)?(before|after)(Each|All)?$/;

export const sliceOf = ({ source, at }: Member, from: keyof Member['at'], to: keyof Member['at'] = 'end') =>
  source.slice(at[from], at[to]);

function unwrapped(node: Node): Node {
  const inner = WRAPPER.test(node.type) && partsOf(node).find(({ type }) => !MARK.test(type));
  return inner ? unwrapped(inner) : node;
}

/** A function of TypeScript's that has no body. */
export const isSignature = ({ node }: Member) => unwrapped(node).type.endsWith('_signature');

function importsOrExports(statement: Node, node: Node): 'import' | 'export' | undefined {
  if (statement.type === 'export_statement')
    return node.type === 'export_clause' || fieldOf(statement, 'source') ? 'export' : undefined;
  const isRequired = /^(const|let|var) [^=]+= *require\([^)]*\)[\w.]*;?$/.test(node.text);
  const isGuarded =
    /^(if|try)_statement$/.test(node.type) &&
    !node.text.includes('__main__') &&
    IMPORT.test(partsOf(fieldOf(node, 'consequence', 'body'))[0]?.type ?? '');
  return IMPORT.test(node.type) || isRequired || isGuarded ? 'import' : undefined;
}

/** A test, a suite or a route: a call with a title and a function. */
function identifyCall(call: Node): Identity | undefined {
  const callee = fieldOf(call, 'function')?.text ?? '';
  const values = partsOf(fieldOf(call, 'arguments'));
  const title = /string$/.test(values[0]?.type ?? '') ? values[0]?.text : undefined;
  const isTest = /^(test|it|describe|suite)\b/.test(callee);
  const body = fieldOf(
    values.findLast(({ type }) => FUNCTION.test(type)),
    'body',
  );
  if (title ? !body && !isTest : !TEST_HOOK.test(callee)) return undefined;
  const isSuite = /\b(describe|suite)\b/.test(callee) && body?.type === 'statement_block';
  const family = isSuite ? 'describe' : isTest && title ? 'test' : callee;
  const identity = { name: title ?? callee, key: `${family}(${squeezed(title ?? '')})` };
  return isSuite ? { ...identity, kind: 'container', body } : { ...identity, kind: 'function' };
}

/** `&'a mut io::Error<T>` is `Error`. */
function bareType(type: Node | undefined): string {
  return /(\w+)(?:[<[].*)?$/s.exec(type?.text ?? '')?.[1] ?? '';
}

function variantOf(node: Node, marks: Node[]): string {
  if (APART.test(node.type)) return node.type.endsWith('_declaration') ? 'type' : node.type;
  const head = marks.map(({ text }) => text).join(' ');
  const parameters = partsOf(fieldOf(node, 'parameters'));
  if (node.type.endsWith('_signature') || /\boverload\b/.test(head)) return squeezed(node.text);
  const receiver = partsOf(fieldOf(node, 'receiver'))[0];
  if (receiver) return bareType(fieldOf(receiver, 'type'));
  if (/^(method|constructor)_declaration$/.test(node.type))
    return squeezed(
      `(${parameters.map(({ text }) => text.replace('...', '[]').replace(/\bfinal\b|@\w+|\w+\.|<.*>|\w+$/gs, ''))})`,
    );
  return /\.(setter|deleter)\b/.exec(head)?.[1] ?? node.children.find(({ type }) => /^[gs]et$/.test(type))?.type ?? '';
}

function opensScope({ previousNamedSibling: above }: Node): boolean {
  return !above || ((COMMENTS.includes(above.type) || above.type === 'hash_bang_line') && opensScope(above));
}

function identify(statement: Node, marks: Node[], spec: Node | undefined): Identity {
  const node = spec ?? unwrapped(statement);
  const asItIs = (kind: Identity['kind']) => ({ kind, name: '', key: squeezed(statement.text).replace(/;$/, '') });
  const link = importsOrExports(statement, unwrapped(statement));
  if (link) return asItIs(link);
  const isDefault = /^export default\b/.test(statement.text);
  const isLateString = node.type === 'string' && (isDefault || !opensScope(statement));
  if (PROLOGUE.test(node.type) && !isLateString)
    return /^(r?"""|r?'''|package)/.test(node.text)
      ? { kind: 'prologue', name: '', key: node.type }
      : asItIs('prologue');
  if (node.type === 'call_expression' && !isDefault) return identifyCall(node) ?? asItIs('loose');
  if (/^(shorthand_property_identifier|spread_element)$/.test(node.type))
    return { kind: 'value', name: node.text, key: node.text };
  if (/^(static_initializer|class_static_block)$/.test(node.type))
    return { kind: 'function', name: 'static', key: 'static {}' };
  if (node.type === 'impl_item') {
    const [name, trait] = [bareType(fieldOf(node, 'type')), fieldOf(node, 'trait')?.text ?? ''];
    return {
      kind: 'container',
      name,
      key: `impl ${squeezed(trait).replace(/\w+::/g, '')} ${name}`,
      body: fieldOf(node, 'body'),
    };
  }

  const isDefinition = DEFINITION.test(node.type) || CONTAINER.test(node.type);
  const given = isDefinition && fieldOf(node, 'name', 'left', 'key', 'property')?.text.replace(/^['"]|['"]$/g, '');
  const name = given || (isDefault ? 'default' : '');
  const isReassigned = node.type === 'assignment_expression' && /^[\w$]+$/.test(name);
  if (!name || isReassigned) return asItIs('loose');
  const value = unwrapped((isDefinition && fieldOf(node, 'value', 'right')) || node);
  const variant = name === '_' ? squeezed(node.text) : variantOf(node, marks);
  const key = variant ? `${name} ${variant}` : name;
  if (FUNCTION.test(value.type)) return { kind: 'function', name, key };
  const body = value.type === 'object' ? value : CONTAINER.test(value.type) ? fieldOf(value, 'body') : undefined;
  return { kind: body ? 'container' : 'value', name, key, body };
}

/** Grammars put marks before a definition, in it, or in a node that wraps it. */
function marksOf(node: Node): Node[] {
  const inside = node.firstChild?.type === 'modifiers' ? node.firstChild.children : node.children;
  const end = inside.findIndex(({ type }) => !MARK.test(type) && !COMMENTS.includes(type));
  return [...marksAbove(node), ...inside.slice(0, end < 0 ? undefined : end).filter(({ type }) => MARK.test(type))];
}

/** Where the comments begin that stand on lines of their own, right above `start`. */
function commentsAbove(start: number, root: Node, source: string): number {
  const lineStart = source.lastIndexOf('\n', start - 1) + 1;
  const last = source.slice(0, lineStart).trimEnd().length - 1;
  if (last < 0 || source.slice(lineStart, start).trim() || /\n\s*\n/.test(source.slice(last, lineStart))) return start;
  const token = root.descendantForIndex(last);
  const comment = token && [token, ...ancestorsOf(token)].find(({ type }) => COMMENTS.includes(type));
  if (!comment || /^(#!|\/\/!)/.test(comment.text)) return start;
  const before = source.slice(source.lastIndexOf('\n', comment.startIndex - 1) + 1, comment.startIndex);
  return comment.startIndex && before.trim() ? start : commentsAbove(comment.startIndex, root, source);
}

function memberOf(node: Node, source: string, spec?: Node, group?: Node): Member {
  const marks = marksOf(node);
  const start = Math.min(node.startIndex, marks[0]?.startIndex ?? Infinity);
  const afterMarks = Math.max(node.startIndex, marks.at(-1)?.endIndex ?? 0);
  const access = afterMarks + source.slice(afterMarks, node.endIndex).search(/\S/);
  const core = access + (ACCESS.exec(source.slice(access, node.endIndex))?.[0].length ?? 0);
  const semicolon = node.parent?.type === 'class_body' && node.nextSibling?.type === ';' ? node.nextSibling : undefined;
  const comments = commentsAbove(start, node.tree.rootNode, source);
  const at = { comments, marks: start, access, core, end: (semicolon ?? node).endIndex };
  return { ...identify(node, marks, spec), node, source, marks, at, spec, group };
}

export function membersIn(scope: Node, source: string): Member[] {
  return partsOf(scope).flatMap((node) => {
    if (MARK.test(node.type) || node.type === 'empty_statement') return [];
    const parts = partsOf(unwrapped(node)).flatMap((part) => (part.type === 'var_spec_list' ? partsOf(part) : part));
    const specs = unwrapped(node).type.endsWith('_declaration') ? parts.filter(({ type }) => SPEC.test(type)) : [];
    const isGroup = specs.length > 1 || (specs.length > 0 && /^(var|const|type) *\(/.test(node.text));
    return isGroup ? specs.map((spec) => memberOf(spec, source, spec, node)) : memberOf(node, source, specs[0]);
  });
}

/** The names that some code takes from around it, by a quick look: those that it mentions and does not declare. */
export function namesUsedBy(node: Node): Set<string> {
  const mentions = node.descendantsOfType(['identifier', 'type_identifier', 'shorthand_property_identifier']);
  const used = new Set(mentions.map(({ text }) => text));
  for (const { text, type, parent } of declaredNames(node)) {
    const isLocal =
      parent?.type === 'assignment' ? !/\bglobal\b/.test(node.text) : parent?.type !== 'assignment_expression';
    if (type === 'identifier' && isLocal && parent?.type !== 'attribute') used.delete(text);
  }
  return used;
}
