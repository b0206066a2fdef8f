import type { Script, SimpleCommand } from './types.ts';
import { scriptIn, unwrap } from './wrappers.ts';

/** One of the commands in a piece of shell text. */
export interface Part {
  /** Its words as written, then with each wrapper taken off. Recognising and denying look at all of these. */
  forms: string[][];
  /** The first few forms, which all do the same. Only these can be granted. */
  faithfulForms: string[][];
  expands: boolean;
}

const PLAIN_WORDS = /^[\w @%+=:,./-]*$/;
/** Wrappers, or shells, inside each other. Anything deeper counts as not understood. */
const DEEPEST = 12;

const wordsIn = (text: string) => text.split(/\s+/).filter(Boolean);

function guess(text: string): Script {
  const pieces = text.replace(/\\\n|['"\\]/g, '').split(/[;&|()`\n{}]|\b(?:if|then|else|do|while)\s/);
  const commands = pieces.map((piece) => ({ words: wordsIn(piece), expands: true }));
  return { commands, opensFiles: true, understood: false };
}

async function parse(text: string): Promise<Script> {
  if (PLAIN_WORDS.test(text)) {
    return { commands: [{ words: wordsIn(text), expands: false }], opensFiles: false, understood: true };
  }
  const { parseBash } = await import('./bash-parser.ts');
  return (await parseBash(text)) ?? guess(text);
}

function partOf({ words, expands }: SimpleCommand): Part {
  const part = { forms: [words], faithfulForms: [words], expands };
  for (let inner = unwrap(words); inner?.words.length && part.forms.length < DEEPEST; inner = unwrap(inner.words)) {
    if (inner.faithful && isFaithful(part)) part.faithfulForms.push(inner.words);
    part.forms.push(inner.words);
  }
  return part;
}

function isFaithful(part: Part): boolean {
  return part.forms.length === part.faithfulForms.length;
}

/** Every command that the text would run, as far as the text shows: in lists, substitutions and `bash -c` too. */
export async function partsOf(text: string, depth = 0): Promise<Script<Part>> {
  const { commands, ...facts } = await parse(text);
  const script: Script<Part> = { ...facts, commands: [] };
  for (const command of commands.filter(({ words }) => words.length > 0)) {
    const part = partOf(command);
    const innermost = part.forms.at(-1) ?? [];
    const nested = scriptIn(innermost, command.input);
    const isTooDeep = depth === DEEPEST || part.forms.length === DEEPEST;
    if (isTooDeep) script.understood = false;

    const onlyCarries = innermost.length === 3 && innermost[1] === '-c' && isFaithful(part) && !part.expands;
    if (nested === undefined || !onlyCarries) script.commands.push(part);
    if (nested === undefined || isTooDeep) continue;

    const inner = await partsOf(nested, depth + 1);
    script.commands = script.commands.concat(inner.commands);
    script.opensFiles ||= inner.opensFiles;
    script.understood &&= inner.understood;
  }
  return script;
}

/** Programs that use no access of their own, with the arguments that keep them so: none of them names a file. */
const HARMLESS: [programs: RegExp, args: RegExp][] = [
  [/^(?:echo|true|false|:|pwd|sleep|exit)$/, /^/],
  [/^set$/, /^(?: ?(?:[-+][eux]*o pipefail|[-+][eux]+))+$/],
  [/^(?:head|tail)$/, /^(?:-[nc] ?\+?\d+|-\d+)?$/],
  [/^(?:cat|wc|sort|uniq)$/, /^(?:-[clnruw]+)?$/],
  [/^grep$/, /^(?:-[ivEFcnoqwx]+ |-[ABCm] ?\d+ )*[^-\s]\S*$/],
];

/** Whether a part may share another's permit, as `| tail` and `cd` do. */
export function isHarmless({ faithfulForms, expands }: Part, onHost: boolean): boolean {
  const [program = '', ...args] = faithfulForms.at(-1) ?? [];
  if (expands) return false;
  if (program === 'cd') return !onHost || (args.length === 1 && !/^[/-]|\.\./.test(args[0] ?? ''));
  const line = args.map((arg) => arg.replace(/\s/g, '_')).join(' ');
  return HARMLESS.some(([programs, allowed]) => programs.test(program) && allowed.test(line));
}
