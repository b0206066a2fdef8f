import type { Environment } from '../../../agent/environment.ts';
import { openTrees, type Trees } from '../../../agent/trees.ts';
import { Baseline } from '../../../checks/baseline.ts';
import { chooseChecks, keyOf, labelOf, settingOf } from '../../../checks/choose.ts';
import { reportOf } from '../../../checks/compare.ts';
import { whyInstead } from '../../../checks/describe.ts';
import { detectChecks } from '../../../checks/detect/detect.ts';
import { filesOf } from '../../../checks/project-files.ts';
import type { Check } from '../../../checks/types.ts';
import { UsageError } from '../../../core/errors.ts';
import { exitCodes } from '../../../core/outcome.ts';
import { listSome, plural } from '../../../core/text.ts';
import { checkLines, type Line, lines } from '../../../report/lines.ts';
import { print } from '../../../report/print.ts';
import { oldFailuresIn } from '../../../report/receipt.ts';
import { projectSettingsPath, readSettings } from '../../../store/settings/file.ts';
import { saveKnownFailures, saveSetting } from '../../../store/settings/save.ts';
import { trustOf } from '../../../store/settings/trust.ts';
import type { Flags } from '../flags.ts';
import { environmentOf } from '../project.ts';
import { STOP_SIGNALS } from '../signals.ts';

interface Timed {
  check: Check;
  note: string;
  /** The names of what fails. */
  failing: string[];
}

/** Runs the checks once, as a task would, and writes them to `.agentrc` unless it lists some already. */
export async function init(_: string[], flags: Flags): Promise<number | undefined> {
  const environment = await environmentOf({ ...flags, lazyModel: true });
  const trees = await openTrees(environment, { onProgress() {} });
  const stop = new AbortController();
  for (const signal of STOP_SIGNALS) process.once(signal, () => stop.abort());
  try {
    const { timed, unlisted } = await timeChecks(environment, trees, stop.signal);
    print(save(environment.project.root, timed));
    print(acceptFailures(environment.project.root, timed, !flags.check));
    print(unlisted.flatMap((check) => lines('dim', `Found, but not listed: ${labelOf(check)}`)));
  } catch (error) {
    if (stop.signal.aborted) return exitCodes.interrupted;
    throw error;
  } finally {
    await trees.workspace.close();
  }
}

async function timeChecks(
  { settings, secrets }: Environment,
  { workspace, checker }: Trees,
  signal: AbortSignal,
): Promise<{ timed: Timed[]; unlisted: Check[] }> {
  const base = await workspace.snapshot();
  const files = await filesOf(workspace, base.commit);
  const checks = await chooseChecks(settings.checks, files);
  const baseline = Baseline.anew(checker, base, signal);
  const say = (shown: Line[]) => print(shown.map((line) => ({ ...line, text: secrets.redactor.redact(line.text) })));

  const timed: Timed[] = [];
  for (const found of checks) {
    say(lines('dim', `Running ${labelOf(found)}`));
    const check = await baseline.choose(found);
    if (check.insteadOf) say(lines('warn', `! ${whyInstead(check)}`));
    if (await baseline.isLeftOut(check)) {
      say(lines('warn', `! ${labelOf(check)} is not installed, so it is left out.`));
      continue;
    }
    const report = reportOf(await baseline.compare(base, check));
    const note = `${report.seconds} s${report.tests === null ? '' : `, ${plural(report.tests, 'test')}`}`;
    say([...checkLines({ ...report, stillFailing: [] }), ...lines('dim', `${report.seconds} s`, '  ')]);
    // A name that holds a secret must not reach a file that is committed.
    const failing = oldFailuresIn([report]).filter((name) => secrets.redactor.redact(name) === name);
    timed.push({ check, note, failing });
  }
  const listed = new Set(checks.map(keyOf));
  return { timed, unlisted: (await detectChecks(files)).filter((check) => !listed.has(keyOf(check))) };
}

function save(root: string, timed: Timed[]): Line[] {
  if (readSettings(projectSettingsPath(root)).checks?.length) {
    return lines(
      'plain',
      '.agentrc already lists checks, which are unchanged. Remove "checks" from it to start afresh.',
    );
  }
  if (timed.length === 0) {
    throw new UsageError('No checks were found. Name yours with `belay init --check "<command>"`.');
  }
  const checks = timed.map(({ check }) => settingOf(check));
  saveSetting(
    { root },
    'checks',
    checks,
    timed.map(({ note }) => note),
  );
  return lines('plain', `Wrote ${plural(checks.length, 'check')} to .agentrc.`);
}

/** What fails today may go on failing. What no longer fails leaves the list, so that it counts again. */
function acceptFailures(root: string, timed: Timed[], haveAllRun: boolean): Line[] {
  const failing = timed.flatMap((each) => each.failing);
  const isFailing = new Set(failing);
  saveKnownFailures(root, failing, (name) => haveAllRun && !isFailing.has(name));
  if (!failing.length) return [];
  const isTrusted = trustOf(root, readSettings(projectSettingsPath(root))) === 'trusted';
  return [
    ...lines('warn', `Listed ${plural(failing.length, 'failure')} under "knownFailures": ${listSome(failing)}.`),
    ...lines('plain', 'A change can be verified while they fail. Take one off the list to have `belay fix` mend it.'),
    ...(isTrusted ? [] : lines('warn', 'The list counts once you have read .agentrc and run `belay trust`.')),
  ];
}
