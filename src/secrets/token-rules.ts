// Services' token formats, from secretlint's rules. Its engine is asynchronous and redaction is not, so they run directly.
import { rules } from '@secretlint/secretlint-rule-preset-recommend';

/** The others judge whole files, or report more than the secret itself. */
const TOKEN_RULE =
  /-rule-(?:1password|anthropic|databricks|docker|figma|github|gitlab|grafana|groq|hashicorp-vault|huggingface|linear|notion|openai|sendgrid|shopify|slack|vercel)$/;

type Range = [start: number, end: number];

interface Rule {
  meta: { id: string };
  create(context: object, options: object): { file(source: { content: string }): void };
}

export function tokenRanges(content: string): Range[] {
  const ranges: Range[] = [];
  const context = { createTranslator: () => () => '', report: ({ range }: { range: Range }) => ranges.push(range) };
  for (const rule of rules as unknown as Rule[]) {
    if (TOKEN_RULE.test(rule.meta.id)) rule.create(context, {}).file({ content });
  }
  return ranges;
}
