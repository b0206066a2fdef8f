// Finds the old version of each given definition, scope by scope.
import { groupBy } from '../../../core/collections.ts';
import { bindingsIn } from '../../../syntax/bindings.ts';
import { isSignature, type Member, membersIn, namesUsedBy, sliceOf } from '../../../syntax/members.ts';
import { fieldOf, partsOf, squeezed } from '../../../syntax/nodes.ts';
import type { Node } from '../../../syntax/parse.ts';
import { additionsTo, additionToGroup, isClassBody, type Scope } from './add.ts';
import { examplesIn } from './examples.ts';
import { newBody, newCore, newFront, newHead } from './replace.ts';
import { indentAt, refusal, type Splice, spliced, wordsOf } from './splice.ts';

const SCOPES = [
  'class_body',
  'declaration_list',
  'interface_body',
  'enum_body_declarations',
  'object',
  'statement_block',
  'block',
];

/** As in `a, b = pair`. */
const SEVERAL_NAMES = /^[^.:'"`]*,[^.:'"`]*$/;
const LOCAL = /block$|^declaration_list$/;

interface Found {
  scope: Scope;
  member: Member;
}

const conditionOf = ({ marks }: Member) => marks.find(({ text }) => text.startsWith('#[cfg('))?.text;

function isSame(old: Member, fresh: Member): boolean {
  const [one, other] = [conditionOf(old), conditionOf(fresh)];
  return old.key === fresh.key && (!one || !other || one === other);
}

const parametersOf = ({ node }: Member) => partsOf(node.descendantsOfType(['parameters', 'formal_parameters'])[0]);

function takesSelf(member: Member): boolean {
  const [first] = member.kind === 'function' ? parametersOf(member) : [];
  return first?.parent?.type === 'parameters' && (first.type === 'self_parameter' || /^(self|cls)\b/.test(first.text));
}

const isFiller = ({ key }: Member) => key === 'pass' || key === '...';

/** Whether it can only be meant as a part of a class. */
function isMethod(member: Member): boolean {
  const { node, marks } = member;
  if (node.type === 'method_declaration') return !fieldOf(node, 'receiver');
  const isField = node.type === 'local_variable_declaration' || member.group?.type === 'local_variable_declaration';
  return isField || takesSelf(member) || marks.some(({ text }) => /^@(staticmethod|property)$/.test(text));
}

function only<T>(found: T[], { name }: Member, remedy: string): T | undefined {
  if (found.length > 1) throw refusal(`the file has ${name} twice. ${remedy}`);
  return found[0];
}

/** A declaration file's function is told from its overloads by its whole text. With none, its name is enough. */
function soleSignature(all: Found[], fresh: Member, given: Member[]): Found | undefined {
  const isAlone = (members: Member[]) => members.filter(({ name }) => name === fresh.name).length === 1;
  if (!isSignature(fresh) || !isAlone(given) || !isAlone(all.map(({ member }) => member))) return undefined;
  return all.find(({ member }) => member.name === fresh.name && isSignature(member));
}

/** A model that is shown two files puts the code of one into the other. */
function assertNoneImported({ members, added }: Scope): void {
  const imports = members.flatMap(({ kind, node }) => (kind === 'import' ? bindingsIn(node) : []));
  const clash = imports.find(({ name }) => added.some(({ key }) => key === name));
  if (clash) throw refusal(`the file imports ${clash.name} from ${clash.module}. Change it there.`);
}

export class Definitions {
  /** What was given and has no place. */
  readonly loose: Member[] = [];
  private readonly scopes = new Map<number, Scope>();
  private readonly splices: Splice[] = [];
  private readonly top: Scope;

  constructor(
    private readonly root: Node,
    private readonly file: string,
  ) {
    this.top = this.scopeAt(root);
  }

  /** The file with `given` in it. With `areMembers`, they are all parts of a class. */
  merge(given: Member[], areMembers: boolean): string {
    const { top } = this;
    const named = top.members.filter((old) => given.some((fresh) => isSame(old, fresh)));
    const homes = new Set<Scope>();
    const [homeless, topLevel]: [Member[], Member[]] = [[], []];
    for (const fresh of given) {
      const isPart = areMembers || isMethod(fresh);
      const isKnown = !isPart && named.some((old) => isSame(old, fresh));
      const found = isKnown ? undefined : this.findWithin(fresh, isPart, isPart ? [] : named);
      if (found) this.replace(found, fresh);
      else (isPart ? homeless : topLevel).push(fresh);
      if (found && isPart) homes.add(found.scope);
    }
    if (homeless[0]) this.mergeInto([this.classFor(homeless[0], [...homes])], homeless);
    this.mergeInto([top], topLevel);

    const examples = examplesIn(top, given);
    this.loose.push(...examples);
    top.added = top.added.filter((fresh) => !examples.includes(fresh));
    this.takeRename(given);
    assertNoneImported(top);
    // Python's scopes may end in one place, where the inner one's new members must come first.
    const innerFirst = [...this.scopes.values()].sort((a, b) => b.node.startIndex - a.node.startIndex);
    return spliced(this.file, [...this.splices, ...innerFirst.flatMap(additionsTo)]);
  }

  private scopeAt(node: Node): Scope {
    const scope = this.scopes.get(node.id) ?? {
      node,
      members: membersIn(node, this.file),
      versions: new Map(),
      added: [],
    };
    this.scopes.set(node.id, scope);
    return scope;
  }

  /** Something that was given without the class, suite or function around it, which is none of `apartFrom`. */
  private findWithin(fresh: Member, isPart: boolean, apartFrom: Member[]): Found | undefined {
    const { name, kind, key, node, body } = fresh;
    if (!name || (!isPart && kind !== 'function' && (!body || body.type === 'object'))) return undefined;
    const isGiven = ({ startIndex }: Node) => apartFrom.some(({ at }) => at.core <= startIndex && startIndex < at.end);
    const found = this.root
      .descendantsOfType(SCOPES)
      .filter((each) => !isGiven(each) && each.text.includes(name.replace(/^['"`]|['"`]$/g, '')))
      .map((each) => this.scopeAt(each))
      .flatMap((scope) => scope.members.flatMap((member) => (isSame(member, fresh) ? { scope, member } : [])))
      .filter(({ member }) => member.kind === kind);
    const methods = found.filter(({ scope }) => !LOCAL.test(scope.node.type) || isClassBody(scope.node));
    const inClass = 'Give it inside its class or object.';
    if (isPart) return only(methods, fresh, inClass);

    // One that takes other arguments, or calls the old one, is a new function of the same name.
    const alike = found.filter(({ scope, member }) => {
      const owner = fieldOf(scope.node.parent, 'name', 'type')?.text;
      const isWrapper = [`${owner}.${name}(`, `${owner}::${name}(`].some((call) => node.text.includes(call));
      const fits = body || key.includes('(') || parametersOf(member).length === parametersOf(fresh).length;
      return !takesSelf(member) && !isWrapper && (fits || indentAt(fresh.source, fresh.at.marks));
    });
    if (alike.some(({ scope }) => /^(class_body|object)$/.test(scope.node.type)))
      throw refusal(`${name} is a method in the file. ${inClass} A new function needs another name.`);
    return only(alike, fresh, 'Give it with the code around it.');
  }

  /** That of the methods that it came with, or the only one. */
  private classFor({ name }: Member, homes: Scope[]): Scope {
    const classes = this.top.members.flatMap(({ body, key }) =>
      body && isClassBody(body) && !/^impl \S+ /.test(key) ? this.scopeAt(body) : [],
    );
    const [home, rival] = homes.length ? homes : classes;
    if (!home?.members.length || rival || fieldOf(home.node.parent, 'trait'))
      throw refusal(`it is unclear where ${name} belongs. Give it inside its class.`);
    return home;
  }

  /** Rust may spread one type's methods over several blocks. What is new goes into the first. */
  private mergeInto(scopes: Scope[], given: Member[]): void {
    const all = scopes.flatMap((scope) => scope.members.map((member) => ({ scope, member })));
    const known = groupBy(all, ({ member }) => member.key);
    const added: Member[] = [];
    for (const fresh of given) {
      const found = (known.get(fresh.key) ?? []).filter(({ member }) => isSame(member, fresh));
      const bodies = found.flatMap(({ member }) => member.body ?? []);
      const isThere = found.some(
        ({ member }) => squeezed(sliceOf(member, 'marks')) === squeezed(sliceOf(fresh, 'marks')),
      );
      if (fresh.kind === 'loose' ? found.length : isThere && found.length > 1) continue;
      if (fresh.kind === 'loose') {
        if (!isFiller(fresh)) this.loose.push(fresh);
      } else if (fresh.key.startsWith('impl ') && fresh.body && bodies.length > 1) {
        this.mergeInto(
          bodies.map((body) => this.scopeAt(body)),
          membersIn(fresh.body, fresh.source),
        );
      } else {
        const old = only(found, fresh, 'Use the shell.') ?? soleSignature(all, fresh, given);
        if (old) this.replace(old, fresh);
        else added.push(fresh);
      }
    }
    const [home] = scopes;
    for (const fresh of added) {
      const shared = home?.members.find(({ name }) => SEVERAL_NAMES.test(name) && wordsOf(name).includes(fresh.name));
      if (shared) throw refusal(`the file sets ${shared.name} together. Give that whole line.`);
      const splice = home && additionToGroup(home, fresh);
      if (splice) this.splices.push(splice);
      else home?.added.push(fresh);
    }
  }

  private replace({ scope, member: old }: Found, fresh: Member): void {
    if (scope.versions.has(old)) throw refusal(`the code gives ${old.name} twice. Give only its new version.`);
    scope.versions.set(old, fresh);
    const exportsIt = ({ kind, name, node }: Member) =>
      (kind === 'export' || name === 'default') && wordsOf(node.text).includes(old.name);
    this.splices.push(...newFront(old, fresh, scope === this.top && !scope.members.some(exportsIt)));
    if (!old.body || fresh.body?.type !== old.body.type) return void this.splices.push(newCore(old, fresh));
    this.splices.push(...newHead(old, fresh));
    const inner = this.scopeAt(old.body);
    if (inner.members.every(isFiller)) this.splices.push(newBody(old, fresh));
    else this.mergeInto([inner], membersIn(fresh.body, fresh.source));
  }

  /** A function is renamed only if it is the same but for its name, and all the file's other definitions are given. */
  private takeRename(given: Member[]): void {
    const shapeOf = (member: Member) =>
      squeezed(sliceOf(member, 'core').replace(/[\w$]+/g, (word) => (word === member.name ? '' : word)));
    const [missing, other] = this.top.members.filter((old) => old.name && !this.top.versions.has(old));
    if (missing?.kind !== 'function' || other || !this.top.versions.size) return;
    const renamed = this.top.added.find((fresh) => shapeOf(fresh) === shapeOf(missing));
    if (!renamed || given.some((fresh) => namesUsedBy(fresh.node).has(missing.name))) return;
    this.top.added = this.top.added.filter((fresh) => fresh !== renamed);
    this.replace({ scope: this.top, member: missing }, renamed);
  }
}
