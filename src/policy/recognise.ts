import { COMMAND_RULES, type CommandRule } from './command-rules.ts';
import type { Part } from './parts.ts';

export interface Recognised {
  rule: CommandRule;
  /** The words that it was known by, such as `git` and `push`. */
  name: string[];
}

const STARTS = COMMAND_RULES.flatMap((rule) =>
  rule.starts.map((start) => ({ rule, choices: start.split(' ').map((word) => word.split('|')) })),
);
const PROGRAMS = new Set(STARTS.flatMap(({ choices }) => choices[0]));

/** A cheap test that spares most commands the parser: if false, no rule can fit any part of the text. */
export function mentionsKnownProgram(text: string): boolean {
  const words = text.replace(/\\\n|['"\\]/g, '').match(/[a-z]+/g) ?? [];
  return words.some((word) => PROGRAMS.has(word));
}

/** The rules that fit a part, the gravest first. */
export function recognise({ forms }: Part): Recognised[] {
  return STARTS.flatMap(({ rule, choices }) => {
    const form = forms.find(
      (words) =>
        choices.every((choice, index) => choice.includes(words[index] ?? '')) &&
        (rule.when?.(words.slice(choices.length)) ?? true),
    );
    return form ? [{ rule, name: form.slice(0, choices.length) }] : [];
  });
}
