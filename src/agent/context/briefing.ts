// What a task's first request holds beside the user's words. Each part saves a step that most runs would take.
import path from 'node:path';
import { listSome, oneLine } from '../../core/text.ts';
import { DiskCache } from '../../store/disk-cache.ts';
import { projectDir } from '../../store/paths.ts';
import type { LoopHooks } from '../hooks.ts';
import type { Parts } from '../parts.ts';
import { showNamed } from './named.ts';
import { toolchainsOf } from './toolchains.ts';

const MOST_FAILURES = 10;

export function briefing(parts: Parts<'run' | 'task' | 'profile' | 'workspace'>): LoopHooks {
  const { run, task, profile } = parts;
  const { project, settings } = run.environment;
  const failing = new DiskCache<string[]>(path.join(projectDir(project.root), 'last-failures.json'));
  // A reviewer's task is a diff, and that of `fix` a log: they name many files, and show what matters of them.
  if (profile.system !== 'system' || task.state.kind === 'fix') return {};

  async function describeProject(): Promise<void> {
    const versions = await toolchainsOf(project.root);
    if (versions.length) task.tell('toolchains', { versions: versions.join(', ') });
    const names = [...new Set([...(failing.get('tests') ?? []), ...settings.knownFailures])];
    const tests = listSome(
      names.map((name) => oneLine(name, 100)),
      MOST_FAILURES,
    );
    if (tests && !profile.isUnjudged) task.tell('known-failures', { tests });
  }

  return {
    async beforeRequest() {
      if (task.state.steps || !task.isNews('briefing')) return;
      if (!run.recorder.history.latest.number) await describeProject();
      // The user's hook may refuse to let a file be read.
      if (!settings.hooks?.beforeTool?.length) await showNamed(parts);
    },
    afterTask() {
      const { checks, checkedAt } = task.state;
      if (profile.policy.isProvisional || checkedAt === undefined || profile.isUnjudged) return undefined;
      const names = checks.flatMap(({ stillFailing }) => stillFailing).slice(0, MOST_FAILURES * 10);
      try {
        failing.set('tests', names.length ? names : undefined);
      } catch {
        // A full disk must not spoil a verdict for the sake of a hint.
      }
      return undefined;
    },
  };
}
