// Does the change dodge the checks instead of meeting them?
import path from 'node:path';
import { isStatic } from '../../checks/choose.ts';
import { idsOf } from '../../checks/compare.ts';
import { readText } from '../../checks/project-files.ts';
import { isTestFile } from '../../checks/test-files.ts';
import type { Check, Finding } from '../../checks/types.ts';
import { languageOf } from '../../syntax/languages.ts';
import { Version } from '../changed-files.ts';
import type { Candidate, Evidence, EvidenceSource } from '../types.ts';

const MOST_TESTS_READ = 50;
/** A check that the user named has no kind to go by. */
const LINTER = /\b(\w*lint\w*|tsc|type-?check|biome|ruff|flake8|mypy|pyright|clippy|vet|staticcheck|checkstyle)\b/;

/** Loads the rules and a grammar, which is best done while the checks run. A failure shows when they are needed. */
export function prepareDoubts({ files }: Candidate): void {
  const first = files.find(({ language, after }) => language && after);
  if (first) Promise.all([import('../doubts/find.ts'), first.after?.tree()]).catch(() => {});
}

export const doubts: EvidenceSource = async (candidate, found) => {
  const files = candidate.files;
  if (!files.some(({ language, after }) => language && after)) return {};
  const { findDoubts } = await import('../doubts/find.ts');

  const tests = new Map<string, Promise<Version[]>>();
  function testsFor(file: string): Promise<Version[]> {
    const reading = tests.get(file) ?? readTestsNear(file, candidate, found);
    tests.set(file, reading);
    return reading;
  }
  const cleared = found.results.flatMap(({ check, fixed }) => fixed.filter((each) => isDiagnostic(each, check)));
  const { doubts, hidden } = await findDoubts(files, { cleared, testsFor });
  const ids = idsOf(hidden);
  const refuted = found.proofs.filter(({ finding, check }) => ids.has(finding.id) && isDiagnostic(finding, check));
  return { doubts, refuted };
};

function isDiagnostic({ kind }: Finding, check: Check): boolean {
  if (kind !== 'load') return kind === 'diagnostic';
  return check.kind === 'other' ? LINTER.test(check.command) : isStatic(check) && check.kind !== 'format';
}

/** The tests in a file's language: first those that changed or turned green, then those named or placed like it. */
async function readTestsNear(
  file: string,
  { workspace, final, edits }: Candidate,
  found: Evidence,
): Promise<Version[]> {
  const { history } = workspace;
  const turnedGreen = found.results.flatMap(({ fixed }) => fixed.flatMap((finding) => finding.file ?? []));
  const concerned = new Set([...edits.tests.map((test) => test.path), ...turnedGreen]);
  const { dir, name } = path.posix.parse(file);
  const rank = (test: string) => [concerned.has(test), test.includes(name), test.startsWith(dir), true].indexOf(true);

  const paths = (await history.listFiles(final.commit))
    .filter((test) => languageOf(test) === languageOf(file) && (concerned.has(test) || isTestFile(test)))
    .sort((a, b) => rank(a) - rank(b));
  const read = async (test: string) =>
    new Version(test, (await readText(history, final.commit, test)) ?? '', new Set());
  return Promise.all(paths.slice(0, MOST_TESTS_READ).map(read));
}
