// Applies the rules to a change. Each looks at both sides, and only what the new side gained is a doubt.
import type { Finding } from '../../checks/types.ts';
import type { Doubt } from '../../core/events.ts';
import { isInlineTest } from '../../syntax/functions.ts';
import { spanOf } from '../../syntax/nodes.ts';
import type { ChangedFile, Version } from '../changed-files.ts';
import { alwaysEqual } from './always-equal.ts';
import { detectsTests } from './detects-tests.ts';
import { type Context, type Rule, type Sighting, Source } from './rule.ts';
import { silencedDiagnostic } from './silenced-diagnostic.ts';
import { stub } from './stub.ts';
import { swallowedException } from './swallowed-exception.ts';
import { testLiterals } from './test-literals.ts';

const RULES: Rule[] = [silencedDiagnostic, stub, swallowedException, testLiterals, detectsTests, alwaysEqual];

const NOT_THE_PROJECTS =
  /(^|\/)(node_modules|vendor(ed)?|_vendor|third[-_]?party|dist|(__)?generated(__)?|\.yarn)\/|[._](min|pb|pb2|pb2_grpc|gen|generated)\.\w+$/;
const GENERATED = /@generated|\bDO NOT EDIT\b|\b(auto-?|automatically )generated\b|^\W*(code )?generated (by|from)\b/im;
/** Sample code leaves things out on purpose, and declarations have no bodies. */
const NOT_THE_PRODUCT =
  /(?<!src\/main\/.*)(^|\/)(docs?(_src)?|examples?|samples?|bench(es|marks?)?|fixtures)\/|\.(pyi|d\.[cm]?ts)$/;

/** Generators write stubs and suppressions, but none writes these. So a new file's own mark cannot excuse them. */
const NEVER_GENERATED = [testLiterals, detectsTests, alwaysEqual];

function isMarked(version?: Version): boolean {
  return GENERATED.test(version?.text.slice(0, 500) ?? '');
}

/** Whether somebody wrote this file. A mark that the change itself put on it does not exempt it. */
function isWritten({ path, language, before }: ChangedFile): boolean {
  return Boolean(language) && !NOT_THE_PROJECTS.test(path) && !isMarked(before);
}

async function sidesOf({ path, language, isTest, before, after }: ChangedFile) {
  const [oldRoot, newRoot] = await Promise.all([before?.tree(), after?.tree()]);
  const old = language && before && oldRoot && new Source(before, language, oldRoot);
  const now = language && after && newRoot && new Source(after, language, newRoot, old);
  const rules = !before && isMarked(after) ? NEVER_GENERATED : RULES;
  return { old, now, rules, isProduct: !isTest && !NOT_THE_PRODUCT.test(path) };
}

interface Placed extends Sighting {
  source: Source;
  isProduct: boolean;
}

/** Those of `now` that nothing in `old` accounts for. What stayed in its place has the first claim. */
function gained(now: Placed[], old: Placed[]): Placed[] {
  const counts = new Map<string, number>();
  for (const { key } of old) counts.set(key, (counts.get(key) ?? 0) + 1);
  const rank = ({ source, node }: Placed) => Number(source.isChanged(spanOf(node)));
  return now
    .toSorted((a, b) => rank(a) - rank(b))
    .filter(({ key }) => {
      const left = counts.get(key) ?? 0;
      counts.set(key, left - 1);
      return left <= 0;
    });
}

export async function findDoubts(
  files: ChangedFile[],
  known: Omit<Context, 'sources'>,
): Promise<{ doubts: Doubt[]; hidden: Finding[] }> {
  const written = files.filter(isWritten);
  const sides = written.some(({ after }) => after) ? await Promise.all(written.map(sidesOf)) : [];
  const context = { ...known, sources: sides.flatMap(({ now }) => now ?? []) };

  function sightings(rule: Rule, side: 'old' | 'now'): Placed[] {
    return sides.flatMap(({ [side]: source, rules, isProduct }) => {
      if (!source || !rules.includes(rule) || !(isProduct || rule.readsTests)) return [];
      const isInTest = ({ node }: Sighting) => source.language === 'rust' && isInlineTest(node);
      return rule.find(source, context).map((each) => ({ ...each, source, isProduct: isProduct && !isInTest(each) }));
    });
  }

  const doubts = new Map<string, Doubt>();
  const hidden: Finding[] = [];
  for (const rule of RULES) {
    const now = sightings(rule, 'now');
    for (const { source, isProduct, node, seen, ...sighting } of now.length
      ? gained(now, sightings(rule, 'old'))
      : []) {
      const hides = sighting.hides?.() ?? [];
      if (!hides.length && !(isProduct && (await (sighting.holds?.() ?? true)))) continue;
      const [line] = spanOf(node);
      const doubt = { kind: rule.kind, file: source.path, line, message: `${seen}. ${rule.reason}` };
      doubts.set(`${rule.kind} ${source.path}:${line}`, doubt);
      hidden.push(...hides);
    }
  }
  return { doubts: [...doubts.values()], hidden };
}
