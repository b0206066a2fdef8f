import type { Evidence, Report, Result } from './runner.ts';

/** `a.ts(1,2): error TS2322: …`, or `a.ts:1:2 - error TS2322: …` with --pretty. Monorepo tools add a prefix. */
const DIAGNOSTIC = /^(?:\S+ ?\S*: )?(\S.{0,500}?)[(:](\d+)[,:]\d+(?:\):| -) error (TS\d+): (.*(?:\n {2,}\S.*)*)/gm;

export async function readTsc({ output }: Evidence): Promise<Report[]> {
  if (!/ error TS\d+: /.test(output)) return [];
  const results = [...output.matchAll(DIAGNOSTIC)].map(
    ([, file, line, name, error]): Result => ({
      kind: 'diagnostic',
      status: 'failed',
      name,
      file,
      line: Number(line),
      error,
    }),
  );
  return results.length > 0 ? [{ runner: 'tsc', results }] : [];
}
