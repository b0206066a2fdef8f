import { clip } from '../core/text.ts';
import type { LoopHooks } from './hooks.ts';
import type { Parts } from './parts.ts';

const MOST_FILES = 20;
const MOST_CHARACTERS = 50_000;

/** `edit` and `write` bring a diff of their own. For a person who watches, this records what commands changed. */
export function shellEdits({ task, profile, workspace }: Parts<'task' | 'profile' | 'workspace'>): LoopHooks {
  if (profile.audience !== 'attended') return {};
  return {
    async afterStep({ checkpoint, tools }) {
      const before = checkpoint && task.state.checkpoints[checkpoint.checkpoint - 1];
      if (!before || !checkpoint.touched.length || !tools.some((name) => name === 'shell' || name === 'job')) return;
      // What a switch or a merge has brought is no edit.
      const origin = checkpoint.effects?.origin;
      const isMoved = origin !== before.effects?.origin;
      const { history, base } = await workspace;
      const from = isMoved ? (origin ?? base.commit) : before.commit;
      const edited = new Set(isMoved ? checkpoint.files : checkpoint.touched);
      const paths = checkpoint.touched.filter((path) => edited.has(path)).slice(0, MOST_FILES);
      if (!paths.length) return;
      const patch = await history.patch(from, checkpoint.commit, { paths, renames: true });
      task.record({ type: 'edited', diff: clip(task.recorder.redactor.redact(patch.toString()), MOST_CHARACTERS) });
    },
  };
}
