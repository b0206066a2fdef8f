import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';

const packageRoot = path.dirname(createRequire(import.meta.url).resolve('#package'));

/** The path of a file that ships with Belay, the same from the source and from the bundle. */
export function assetPath(...parts: string[]): string {
  return path.join(packageRoot, ...parts);
}

const templates = new Map<string, string>();

/** The text of `prompts/<name>.md`, with each `{{key}}` filled in. */
export function prompt(name: string, values: Record<string, string | number> = {}): string {
  const template = templates.get(name) ?? readFileSync(assetPath('prompts', `${name}.md`), 'utf8');
  templates.set(name, template);
  return template.replace(/{{(\w+)}}/g, (_, key: string) => String(values[key] ?? '')).trim();
}
