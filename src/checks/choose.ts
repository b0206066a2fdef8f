import { pathMatcher } from '../core/globs.ts';
import type { CheckSetting, Settings } from '../store/settings/schema.ts';
import type { Check, ProjectFiles } from './types.ts';

/** The checks that the user gave, or else those that the project's own files imply. */
export async function chooseChecks(given: Settings['checks'], files: ProjectFiles): Promise<Check[]> {
  if (!given) return (await import('./detect/detect.ts')).detectChecks(files);
  return given.list.map((check) => ({
    ...check,
    cwd: check.cwd ?? '',
    kind: check.kind ?? 'other',
    origin: given.origin,
  }));
}

/** Whether a check reads the code, and does not run it. */
export function isStatic({ kind }: Check): boolean {
  return kind !== 'test' && kind !== 'other';
}

export function labelOf({ command, cwd }: Check): string {
  return cwd ? `${command} (in ${cwd})` : command;
}

/** Those of `paths` that a check bears on. */
export function borneBy(check: Check, paths: string[]): string[] {
  return check.files ? paths.filter(pathMatcher(check.files)) : paths;
}

/** A check as `.agentrc` has it. */
export function settingOf({ command, cwd, kind, timeout, files, fix, junit, when }: Check): CheckSetting {
  return {
    command,
    cwd: cwd || undefined,
    kind: kind === 'other' ? undefined : kind,
    timeout,
    files,
    fix,
    junit,
    when,
  };
}

export function keyOf(check: Pick<Check, 'cwd' | 'command'>): string {
  return `${check.cwd}\0${check.command}`;
}
