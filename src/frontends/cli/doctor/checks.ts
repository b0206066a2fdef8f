import { statSync } from 'node:fs';
import path from 'node:path';
import { borneBy, chooseChecks, isStatic, labelOf } from '../../../checks/choose.ts';
import { otherLanguageOf } from '../../../checks/coverage/other-languages.ts';
import { isProductFile, isSourceFile } from '../../../checks/coverage/source-files.ts';
import { commandsIn, toolchainOf } from '../../../checks/detect/commands.ts';
import { isAside, isInside } from '../../../checks/detect/ecosystem.ts';
import { expandScripts, readManifest } from '../../../checks/detect/scripts.ts';
import type { Check, ProjectFiles, Toolchain } from '../../../checks/types.ts';
import { groupBy } from '../../../core/collections.ts';
import { listSome, plural } from '../../../core/text.ts';
import { findProgram, readIfAllowed } from '../../../sandbox/paths.ts';
import type { Secrets } from '../../../secrets/secrets.ts';
import type { Settings } from '../../../store/settings/schema.ts';
import { type Language, languageOf } from '../../../syntax/languages.ts';
import { openHistory } from '../../../workspace/git/history.ts';
import { toText } from '../../../workspace/git/names.ts';
import { scanCheckout } from '../../../workspace/snapshot/scan.ts';
import type { Project } from '../../../workspace/types.ts';

import { type Diagnosis, good, warn } from './diagnosis.ts';

const isFile = (file: string) => statSync(file, { throwIfNoEntry: false })?.isFile();

/** Read where they lie, so that a diagnosis leaves nothing in the repository. */
async function filesInCheckout(project: Project, secrets: Secrets): Promise<ProjectFiles> {
  if (!project.isGit) await openHistory(project);
  const { tracked, untracked, provided } = await scanCheckout(project, secrets.isSecretFile);
  const absolute = (file: string) => path.join(project.root, file);
  const own = new Set([...tracked, ...untracked].map(toText));
  return {
    paths: [...own, ...provided.map((entry) => (isFile(absolute(entry)) ? entry : `${entry}/`))],
    read: async (file) => (own.has(file) && isFile(absolute(file)) ? readIfAllowed(absolute(file)) : undefined),
  };
}

/** Only the program that begins a command can be judged without running it. */
function missingProgram({ root }: Project, { command, cwd, origin }: Check): string[] {
  const program = command.match(/^[\w./-]+(?= |$)/)?.[0];
  if (origin !== 'detected' || !program) return [];
  if (!program.includes('/')) return findProgram(program) ? [] : [`${program} is not on the PATH.`];
  return isFile(path.resolve(root, cwd, program)) ? [] : [`${path.join(cwd, program)} is not installed.`];
}

const TOOLCHAINS: Record<Language, Toolchain> = {
  javascript: 'javascript',
  python: 'python',
  go: 'go',
  rust: 'rust',
  java: 'jvm',
};

/** The product's source files that lie outside every test check of their language. */
async function uncheckedIn(files: ProjectFiles, checks: Check[]): Promise<string[]> {
  const sources = files.paths.filter((file) => isSourceFile(file) && isProductFile(file) && !isAside(file));
  const familyOf = (file: string) => {
    const language = languageOf(file);
    return language ? TOOLCHAINS[language] : otherLanguageOf(file);
  };
  let left = sources.filter(familyOf);
  for (const check of checks.filter((each) => !isStatic(each))) {
    const { scripts } = await readManifest(files, check.cwd);
    const named = commandsIn(expandScripts(check.command, scripts)).flatMap((each) => toolchainOf(each) ?? []);
    // A command of which nothing is known may test anything.
    const families: (string | undefined)[] = check.toolchain ? [check.toolchain] : named;
    const isCovered = (file: string) =>
      isInside(file, check.cwd) && (!families.length || families.includes(familyOf(file)));
    const covered = new Set(borneBy(check, left).filter(isCovered));
    left = left.filter((file) => !covered.has(file));
  }
  return left;
}

function describeUnchecked(files: string[]): string[] {
  const groups = [...groupBy(files, (file) => `${file.match(/^([^/]+\/){1,2}/)?.[0] ?? ''}*${path.extname(file)}`)];
  const places = groups.map(([glob, [first = '', ...others]]) =>
    others.length ? `${glob} (${others.length + 1})` : first,
  );
  return files.length ? [`No test command covers ${plural(files.length, 'source file')}: ${listSome(places, 8)}.`] : [];
}

function describe(check: Check): string[] {
  const { origin, source, alternatives = [], lacksDependencies } = check;
  const from = origin === 'detected' ? (source ? `from ${source}` : 'detected') : origin;
  const others = alternatives.map(({ command }) => `  if it loads no test: ${command}`);
  return [`${labelOf(check)}  (${from}${lacksDependencies ? '; its package is not installed' : ''})`, ...others];
}

export async function examineChecks(project: Project, settings: Settings, secrets: Secrets): Promise<Diagnosis> {
  const files = await filesInCheckout(project, secrets);
  const checks = await chooseChecks(settings.checks, files);
  const missing = new Set(checks.flatMap((check) => missingProgram(project, check)));
  const remedies = [...missing].map((lack) => `${lack} Install it, or set "checks".`);
  if (checks.some(({ kind, origin }) => kind === 'test' || origin !== 'detected'))
    remedies.push(...describeUnchecked(await uncheckedIn(files, checks)));
  else remedies.push('No tests were found, so work may end unverified. Set "checks" in .agentrc, or pass --check.');
  const text = [...checks.flatMap(describe), ...remedies].join('\n');
  return remedies.length ? warn(text) : good(text);
}
