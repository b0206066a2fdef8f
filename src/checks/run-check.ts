import { randomUUID } from 'node:crypto';
import { availableParallelism } from 'node:os';
import path from 'node:path';
import { listSome, printable, shellQuote } from '../core/text.ts';
import { sandboxHint } from '../sandbox/hint.ts';
import type { Access, CommandResult, Sandbox } from '../sandbox/types.ts';
import { hasPlaceholder } from '../secrets/redactor.ts';
import { activation } from './activate.ts';
import { isStatic } from './choose.ts';
import {
  mayHaveDisturbed,
  type ProbedFile,
  placeProbes,
  planProbes,
  readProbes,
  type Watch,
} from './coverage/probes.ts';
import { runInTime } from './deadline.ts';
import { expandScripts, readManifest } from './detect/scripts.ts';
import { ErrorFinder, firstPart, lastPart } from './excerpt.ts';
import { findingsOf, relativeText } from './findings.ts';
import { type Narrowed, narrowedTo } from './narrow.ts';
import { hookReporters } from './reporters.ts';
import { readCargo } from './runners/cargo.ts';
import { readCtest } from './runners/ctest.ts';
import { DIAGNOSTICS, readDiagnostics } from './runners/diagnostics.ts';
import { readDotnet } from './runners/dotnet.ts';
import { readGo } from './runners/go.ts';
import { prepareJunit, readAskedJunit, readJunit } from './runners/junit.ts';
import { FOUND_NO_TESTS, readRecords } from './runners/records.ts';
import { ENDED_EARLY, type Reader, type Report, type Result } from './runners/runner.ts';
import { failuresTallied } from './runners/tally.ts';
import { readTap } from './runners/tap.ts';
import { readTsc } from './runners/tsc.ts';
import type { Check, CheckRun, Finding, ProjectFiles } from './types.ts';

export interface RunOptions extends Pick<Narrowed, 'groups'> {
  files: ProjectFiles;
  watch?: Watch;
  signal?: AbortSignal;
  access?: Partial<Access>;
  /** Changed files, from the root. Only the tests that bear on them run. */
  related?: string[];
}

/** `isSuspect`: it may have failed because of its probes. */
type ProbedRun = CheckRun & { isSuspect?: boolean };

const KEPT_OUTPUT_BYTES = 4 << 20;
const readers: Reader[] = [
  readRecords,
  readGo,
  readCargo,
  readJunit,
  readAskedJunit,
  readTap,
  readCtest,
  readDotnet,
  readTsc,
  readDiagnostics,
];
const REDACTED = 'It was not run, since a secret in it was redacted. Give the command again without the secret.';
const LINTERS = ['tsc', 'eslint', DIAGNOSTICS];

const ENVIRONMENT = {
  // Python takes a cached file for current if the source has the same size and second, as after a one-letter fix.
  PYTHONDONTWRITEBYTECODE: '1',
  // A task replayed from a cache reports no tests.
  TURBO_FORCE: 'true',
  NX_SKIP_NX_CACHE: 'true',
  // Turborepo would keep Belay's reporters from its tasks.
  TURBO_ENV_MODE: 'loose',
  RUFF_OUTPUT_FORMAT: 'concise',
  CTEST_OUTPUT_ON_FAILURE: '1',
  CMAKE_BUILD_PARALLEL_LEVEL: `${availableParallelism()}`,
  // A build server would outlive the check.
  MSBUILDDISABLENODEREUSE: '1',
  UseSharedCompilation: 'false',
  DOTNET_NOLOGO: '1',
  npm_config_update_notifier: 'false',
};

/** How wrappers that do not exit with 127 say that a program is not installed. */
const NOT_INSTALLED = new RegExp(
  [
    /^(\S*sh|make\S*|env): .*(: (command )?not found|: No such file or directory\n.*Error 127)$/,
    /^\S*python[\d.]*: No module named \w+$/,
    /^Command not found: \S+$|^error: Failed to spawn: \S+$|Command '\S+' is not found in your PATH/,
    /^error: (no such command|.* is not installed for the toolchain)/,
    /^npm (error|ERR!) (code ENOTCACHED|npx canceled due to missing packages)/,
    /^(bundler: command not found|Could not find gem |.*\(Bundler::GemNotFound\)$)/,
    /\bCommand "\S+" not found|Couldn't find a script named|^error: Script not found/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'm',
);

/** Runs one check and reads its results by name. An aborted run counts as failed. */
export async function runCheck(sandbox: Sandbox, check: Check, options: RunOptions): Promise<CheckRun> {
  if (hasPlaceholder(check.command)) return { status: 'failed', seconds: 0, findings: [], excerpt: REDACTED };
  const { files, watch } = options;
  const plan = !watch || isStatic(check) || check.junit ? [] : await planProbes(files, watch);
  const { isSuspect, ...run } = await runWith(plan, sandbox, check, options);
  if (!isSuspect) return run;

  // Probes must never change a result, so the failure counts only if it shows without them. Newer files are rebuilt.
  await sandbox.files.date(plan.map(({ path }) => [path, Date.now()]));
  const failures = run.findings.filter(({ status }) => status === 'failed');
  const { command } = narrowedTo(check.command, failures);
  let plain = await runWith([], sandbox, { ...check, command }, options);
  const failing = new Set(plain.findings.filter(({ status }) => status === 'failed').map(({ id }) => id));
  const isSame = failures.length > 0 && failures.every(({ id }) => failing.has(id));
  if (command !== check.command) {
    if (isSame) return run;
    plain = await runWith([], sandbox, check, options);
  }
  return { ...plain, executed: isSame ? run.executed : undefined };
}

async function runWith(plan: ProbedFile[], sandbox: Sandbox, check: Check, options: RunOptions): Promise<ProbedRun> {
  const { files, signal, access } = options;
  const root = await sandbox.files.resolve(sandbox.root);
  const folder = `${sandbox.scratch}/belay-check-${randomUUID()}`;
  const related = options.related?.map((file) => path.join(root, file));
  await sandbox.files.write(
    `${folder}/settings.json`,
    Buffer.from(JSON.stringify({ root, related, groups: options.groups })),
  );
  // Belay's reporters would displace the one that writes the XML.
  const hooks = check.junit ? [] : [await hookReporters(sandbox, folder)];
  const enter = `cd ${shellQuote(`./${check.cwd}`)} || exit`;
  const probes = await placeProbes(sandbox, plan, root, folder);
  const place = { root, spec: sandbox.spec, pathInside: (outside: string) => sandbox.pathInside(outside) };
  const active = await activation(files, check.cwd, place, `${folder}/bin`);
  const script = [...prepareJunit(check, files, folder), ...active, ...hooks, ...probes, enter, check.command].join(
    '\n',
  );

  const errors = new ErrorFinder();
  const result = await runInTime(sandbox, script, check, {
    env: ENVIRONMENT,
    access,
    signal,
    keepBytes: KEPT_OUTPUT_BYTES,
    onOutput: (text) => errors.add(text),
  });
  const output = printable(result.output);
  const firstError = errors.firstError();
  const written = (await sandbox.files.list(folder)).sort();
  const left = { sandbox, check, files, folder, root, output, firstError, written };
  const reports = (await Promise.all(readers.map((read) => read(left)))).flat();
  const runners = [...new Set(reports.map((report) => report.runner))];
  const executed = await readProbes(sandbox, plan, folder, runners);
  // Nothing waits for this. If the sandbox closes first, the folder goes with it.
  sandbox.files.remove(folder).catch(() => {});

  // The command decides whether diagnostics matter.
  const results = reports
    .flatMap((each) => each.results)
    .filter(({ kind }) => kind !== 'diagnostic' || result.exitCode);
  const all = findingsOf(results, { root, cwd: check.cwd, paths: files.paths });
  // What Belay itself stopped has not failed, but is where to look for a hang.
  const stopped = result.ending === 'exited' ? [] : all.filter(({ message }) => message === ENDED_EARLY);
  const findings = all.filter((finding) => !stopped.includes(finding));
  const status = statusOf({ ...result, output }, reports, findings);
  const run = { status, seconds: result.seconds, runner: runners.join(', ') || undefined, findings, executed };
  const tally = status === 'passed' && check.kind === 'test' && !reports.length && failuresTallied(output);
  if (tally) return { ...run, status: 'failed', byTally: true, excerpt: firstPart(relativeText(tally, root)) };
  if (status === 'passed') return { ...run, excerpt: '' };

  const tail = relativeText(lastPart(output), root);
  if (status === 'timeout') return { ...run, excerpt: describeHang(result.seconds, check, stopped, tail) };
  if (status !== 'failed') return { ...run, excerpt: tail };
  const failure = findings.find((finding) => finding.status === 'failed');
  const excerpt = firstPart(failure ? describe(failure) : relativeText(firstError ?? tail, root));
  const hint = sandboxHint(complaintsOf(results, `${excerpt}\n${output}`), { sandbox, access });
  const complaints = [output, ...results.map(({ error }) => error)].join('\n');
  const suspicion = result.ending === 'exited' && mayHaveDisturbed(plan, runners, complaints) && { isSuspect: true };
  return {
    ...run,
    ...suspicion,
    excerpt: excerpt || `It printed nothing and exited with code ${result.exitCode}.`,
    hint,
    mentioned: isStatic(check)
      ? options.watch?.paths.filter((file) => output.includes(path.relative(check.cwd, file)))
      : undefined,
  };
}

/** Tests that pass may log a refused connection too, so the log is used only where no test says why it failed. */
function complaintsOf(results: Result[], log: string): string {
  const failures = results.filter(({ status }) => status === 'failed');
  const errors = failures.map(({ error }) => error).join('\n');
  return failures.length > 0 && failures.every(({ kind }) => kind !== 'load') ? errors : `${errors}\n${log}`;
}

function describeHang(seconds: number, { allowance }: Check, stopped: Finding[], tail: string): string {
  const names = stopped.map(({ name }) => name);
  const where = names.length > 0 ? ` Still running: ${listSome(names)}.` : '';
  const why = allowance ? ', over ten times what it took at the start' : '';
  return firstPart(
    `It was stopped after ${Math.ceil(seconds)} s${why}.${where}\n${tail.split('\n').slice(-10).join('\n')}`,
  );
}

function statusOf(result: CommandResult, reports: Report[], findings: Finding[]): CheckRun['status'] {
  const { ending, exitCode, output } = result;
  if (ending !== 'exited') return ending === 'timeout' ? 'timeout' : 'failed';
  if (findings.some(({ status }) => status === 'failed')) return 'failed';
  const hasTestRunner = reports.some(({ runner }) => !LINTERS.includes(runner));
  const ranTests = findings.some(({ status }) => status === 'passed');
  if (hasTestRunner && !ranTests && (exitCode === 0 || FOUND_NO_TESTS.test(output))) return 'empty';
  if (exitCode === 0) return 'passed';
  return !ranTests && (exitCode === 127 || NOT_INSTALLED.test(lastPart(output))) ? 'missing' : 'failed';
}

function describe({ name, file, line, message }: Finding): string {
  const place = [file, line].filter(Boolean).join(':');
  return `${place && place !== name ? `${name} (${place})` : name}\n${message}`;
}

/** Whether `related` narrows this check. */
export async function canRunRelated(check: Check, files: ProjectFiles): Promise<boolean> {
  if (check.junit || !['test', 'other'].includes(check.kind)) return false;
  const { scripts } = await readManifest(files, check.cwd);
  return /\b(vitest|jest|mocha|pytest)\b|\b(node|tsx)\b.* --test\b/.test(expandScripts(check.command, scripts));
}
