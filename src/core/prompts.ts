// All that Belay says to the model, by topic in `prompts/`. `{{name}}` stands for a value, which the compiler requires at each use.
import { readFileSync } from 'node:fs';
import { assetPath } from './assets.ts';
import { BRIEFING } from './prompts/briefing.ts';
import { CHECKS } from './prompts/checks.ts';
import { CONVERSATION } from './prompts/conversation.ts';
import { HOOKS } from './prompts/hooks.ts';
import { IMAGES } from './prompts/images.ts';
import { LIMITS } from './prompts/limits.ts';
import { LOCAL } from './prompts/local.ts';
import { MCP } from './prompts/mcp.ts';
import { REFUSALS } from './prompts/refusals.ts';
import { TEAM } from './prompts/team.ts';
import { TOOLS } from './prompts/tools.ts';
import { WORKSPACE } from './prompts/workspace.ts';

const TEXTS = {
  ...BRIEFING,
  ...CHECKS,
  ...CONVERSATION,
  ...HOOKS,
  ...IMAGES,
  ...LIMITS,
  ...LOCAL,
  ...MCP,
  ...REFUSALS,
  ...TEAM,
  ...TOOLS,
  ...WORKSPACE,
};

/** The long ones are `prompts/<name>.md`. These are the values that each takes. */
const DOCUMENTS = {
  method: [],
  system: ['project', 'platform'],
  'team/challenger': ['rules', 'receipt', 'claim', 'diff', 'checks', 'base', 'sources'],
  'team/system-challenger': ['project', 'platform'],
  'team/system-reader': ['project', 'platform'],
  'team/worker': ['goal', 'files'],
} as const;

type NamesIn<Text> = Text extends `${string}{{${infer Name}}}${infer Rest}` ? Name | NamesIn<Rest> : never;
type ValueNames<Name> = Name extends keyof typeof TEXTS
  ? NamesIn<(typeof TEXTS)[Name]>
  : Name extends keyof typeof DOCUMENTS
    ? (typeof DOCUMENTS)[Name][number]
    : never;

export type PromptName = keyof typeof TEXTS | keyof typeof DOCUMENTS;
/** The arguments that follow a prompt's name. */
export type PromptValues<Name extends PromptName> = [ValueNames<Name>] extends [never]
  ? [values?: Record<string, unknown>]
  : [values: Record<ValueNames<Name>, string | number>];

function templateOf(name: string): string {
  if (name in DOCUMENTS) return readFileSync(assetPath('prompts', `${name}.md`), 'utf8');
  if (name in TEXTS) return TEXTS[name as keyof typeof TEXTS];
  throw new Error(`There is no prompt "${name}".`);
}

export function prompt<Name extends PromptName>(name: Name, ...[given]: PromptValues<Name>): string {
  const values: Record<string, unknown> = given ?? {};
  const filled = templateOf(name).replace(/{{(\w+)}}/g, (_, key: string) => {
    if (values[key] === undefined) throw new Error(`The prompt "${name}" needs a value for "${key}".`);
    return String(values[key]);
  });
  return filled.trim();
}

export function toolDescription(tool: string): string {
  return templateOf(`tools/${tool}`);
}
