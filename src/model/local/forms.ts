// How a small model writes a call. It gets code right in a Markdown block, and wrong in a JSON string.
import type { ToolCall } from '../../core/events.ts';
import { prompt } from '../../core/prompts.ts';
import type { ToolSpec } from '../types.ts';
import { anyOf, fieldsOf, JSON_RULES, literal, valueRule } from './grammar.ts';

/** A line `word: value`. It has no optional argument, which would be filled with junk. */
export interface Form {
  word: string;
  tool: string;
  manual: string;
  /** The argument that the value is, and the name of its rule. Without one, the value is all the arguments as JSON. */
  field?: 'path' | 'pattern' | 'command' | 'summary';
  json?: string;
  fixed?: Record<string, unknown>;
}

/** What the next reply may be. */
export interface Choice {
  forms: Form[];
  /** The only files that it may change. With these, a sentence must come before the call. */
  paths?: string[];
}

const FORMS: Form[] = [
  { word: 'read', tool: 'read', manual: prompt('local/read'), field: 'path' },
  { word: 'search', tool: 'search', manual: prompt('local/search'), field: 'pattern' },
  { word: 'change', tool: 'write', manual: prompt('local/write'), field: 'path', fixed: { merge: true } },
  { word: 'shell', tool: 'shell', manual: prompt('local/shell'), field: 'command' },
  { word: 'finish', tool: 'finish', manual: prompt('local/finish'), field: 'summary', fixed: { status: 'done' } },
  { word: 'blocked', tool: 'finish', manual: prompt('local/blocked'), field: 'summary', fixed: { status: 'blocked' } },
];

/** A sentence starts with a capital, and a call does not. `~` stands for a backquote. */
const RULES = String.raw`sentence ::= [A-Z] [^\n]{1,500} "\n" "\n"?
path ::= [a-zA-Z0-9_.] [a-zA-Z0-9_./@+-]{0,200}
pattern ::= [a-zA-Z0-9_]{1,60}
command ::= [^\n <] [^\n]{0,300}
summary ::= [^\n <] [^\n]{0,1000}
block ::= "\n" "\n"? "~~~" [a-z]{0,12} "\n" ("~"? ([^\n~] [^\n]*)? "\n")* "~~~"`.replaceAll('~', '`');

export function formsFor(tools: ToolSpec[]): Form[] {
  return tools.flatMap(({ name, description, parameters }) => {
    const short = FORMS.filter(({ tool }) => tool === name);
    if (short.length) return short;
    const fields = fieldsOf(parameters).map((field) => field.name);
    const manual = `${name}: <JSON with ${fields.join(', ')}. ${description}>`;
    return { word: name, tool: name, manual, json: valueRule(parameters) };
  });
}

export function replyGrammar({ forms, paths }: Choice): string {
  const calls = forms.map(({ word, tool, field, json }) => {
    const value = tool === 'write' ? `${paths ? anyOf(paths.map(literal)) : 'path'} block` : (field ?? json);
    return `${literal(`${word}: `)} ${value}`;
  });
  // Many tokens end in line breaks, and a model that is denied those goes on writing.
  return `root ::= sentence${paths ? '' : '?'} ${anyOf(calls)} "\\n"{0,2}\n${RULES}\n${JSON_RULES}\n`;
}

/** A call that was cut off gets arguments that do not parse, so that it is not run. */
export function readReply(reply: string, isCutOff: boolean): { text: string; calls: ToolCall[] } {
  const text = /^[A-Z][^\n]*/.exec(reply)?.[0] ?? '';
  const [, word, value = '', block = ''] = /^\n*([\w-]+): ([^\n]*)(.*)/s.exec(reply.slice(text.length)) ?? [];
  if (!word) return { text, calls: [] };
  const { tool = word, field, fixed } = FORMS.find((form) => form.word === word) ?? {};
  const content = /```\w*\n(.*)```/s.exec(block)?.[1];
  const json = field ? JSON.stringify({ [field]: value.trim(), content, ...fixed }) : value;
  return { text, calls: [{ id: '', name: tool, arguments: isCutOff ? '{' : json }] };
}
