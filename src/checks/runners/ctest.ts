// CTest's own output, which is the same in every version and behind `make test` too.
import { ENDED_EARLY, type Report, type Result, type RunOutput } from './runner.ts';

/** A verdict that quotes the test's regular expressions has a line for each. */
const VERDICT = /^ *\d+\/\d+ Test +#\d+: (.+?) \.+(?: +|\*\*\*)(.*Regex=\[(?:.*\n)+?\]|.+?) +[\d.]+ sec$/gm;
const STARTED = /^ +Start +\d+: (.+)$/gm;
/** What follows a failed test's own output. */
const NEXT = /^( +Start +\d+: | *\d+\/\d+ Test +#|\d+% tests passed)/m;
/** What a test program prints as it goes may speak of errors too. So the surest sign of a failure comes first. */
const COMPLAINTS = [/^[ [*]*fail(ed|ure)?\b|:FAIL\b|: Failure$|assertion.* failed/im, /fail|error|assert/i];
const PASS = /^(\[pass\].*|.*:PASS)\n/gm;

function complaintIn(output: string): string {
  const printed = output.replace(PASS, '');
  const at = COMPLAINTS.map((pattern) => printed.search(pattern)).find((index) => index >= 0) ?? 0;
  return printed.slice(printed.lastIndexOf('\n', at) + 1).trim();
}

export async function readCtest({ output }: RunOutput): Promise<Report[]> {
  if (!/^(Test project |Internal ctest changing into )/m.test(output)) return [];
  const results = [...output.matchAll(VERDICT)].map(({ 0: line, 1: name, 2: verdict = '', index }): Result => {
    if (verdict === 'Passed') return { kind: 'test', status: 'passed', name };
    if (/^Skipped|\(Disabled\)/.test(verdict)) return { kind: 'test', status: 'skipped', name };
    const printed = output.slice(index + line.length).split(NEXT, 1)[0] ?? '';
    return { kind: 'test', status: 'failed', name, error: complaintIn(printed) || verdict };
  });
  const ended = new Set(results.map(({ name }) => name));
  for (const [, name] of output.matchAll(STARTED))
    if (!ended.has(name)) results.push({ kind: 'test', status: 'failed', name, error: ENDED_EARLY });
  return [{ runner: 'CTest', results }];
}
