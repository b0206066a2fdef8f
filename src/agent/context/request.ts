import path from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { prompt, toolDescription } from '../../core/prompts.ts';
import { estimateTokens } from '../../model/tokens.ts';
import type { Message, ToolSpec } from '../../model/types.ts';
import type { Tool } from '../../tools/tool.ts';
import type { Parts } from '../parts.ts';
import { redacted } from '../recorder.ts';
import { catalogOf } from '../skills/tool.ts';
import { readInstructions } from './instructions.ts';
import { outlineOf } from './outline.ts';

/** A task's requests: a fixed prefix, then history that only grows between folds, so that the provider's cache hits. */
export class Requests {
  private made?: { message: Message; tokens: number };
  private recorded?: string;
  private readonly specs = new Map<Tool, ToolSpec>();

  constructor(
    private readonly parts: Parts<'run' | 'profile'>,
    private readonly tools: () => Tool[],
  ) {}

  build(): { messages: Message[]; tools: ToolSpec[] } {
    return { messages: [this.system.message, ...this.parts.run.recorder.history.messages()], tools: this.toolSpecs };
  }

  /** The estimated size of the next request. */
  get tokens(): number {
    return this.system.tokens + estimateTokens(this.toolSpecs) + this.parts.run.recorder.history.tokens;
  }

  /** The rest of a request follows from the other events. With this one, the journal holds all that the model saw. */
  recordPrefix(model: string): void {
    const { recorder } = this.parts.run;
    const prefix = { type: 'prefix' as const, model, system: this.system.message.text, tools: this.toolSpecs };
    const text = JSON.stringify(prefix);
    if (text === this.recorded) return;
    if (!isDeepStrictEqual(redacted(JSON.parse(text), recorder.redactor), recorder.history.prefix))
      recorder.record(prefix);
    this.recorded = text;
  }

  private get system(): { message: Message; tokens: number } {
    if (!this.made) {
      const message: Message = { role: 'system', text: systemPrompt(this.parts) };
      this.made = { message, tokens: estimateTokens(message) };
    }
    return this.made;
  }

  private get toolSpecs(): ToolSpec[] {
    return this.tools().map((tool) => {
      const spec = tool.spec ?? this.specs.get(tool) ?? specOf(tool);
      if (!tool.spec) this.specs.set(tool, spec);
      return spec;
    });
  }
}

function systemPrompt({ run, profile }: Parts<'run' | 'profile'>): string {
  const { project, settings, secrets, extensions } = run.environment;
  const parts = [
    prompt(profile.system, { project: path.basename(project.root), platform: process.platform }),
    profile.system === 'system' && prompt('method'),
    profile.audience && prompt(profile.audience),
    project.subfolder && prompt('subfolder', { subfolder: project.subfolder }),
    settings.protect.length && prompt('protected', { globs: settings.protect.join(', ') }),
    ...readInstructions(run.environment).rules.map(({ isUsers, ...rules }) =>
      prompt(isUsers ? 'users-rules' : 'instructions', rules),
    ),
    catalogOf(extensions?.skills ?? []),
  ];
  const instructions = secrets.redactor.redact(parts.filter(Boolean).join('\n\n'));
  // Files come and go, but the outline stays as the run found it, even on resume. Only new instructions renew it.
  const earlier = run.recorder.history.prefix?.system;
  if (earlier === instructions || earlier?.startsWith(`${instructions}\n\n${prompt('outline', { outline: '' })}`))
    return earlier;
  const outline = secrets.redactor.redact(outlineOf(project, secrets.isSecretFile));
  return outline ? `${instructions}\n\n${prompt('outline', { outline })}` : instructions;
}

/** Bounds are enforced, with a message, when a call breaks them. Spelling them out would cost every request. */
export function specOf({ name, schema }: Tool): ToolSpec {
  const { $schema: _, ...parameters } = z.toJSONSchema(schema, {
    override: ({ jsonSchema }) => {
      for (const key of ['minimum', 'maximum', 'exclusiveMinimum', 'minLength', 'additionalProperties'])
        delete jsonSchema[key];
      const { properties = {} } = jsonSchema;
      for (const [key, field] of Object.entries(properties))
        if (typeof field === 'object' && field.unlisted) delete properties[key];
    },
  });
  return { name, description: toolDescription(name), parameters };
}
