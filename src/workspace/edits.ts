import type { TaskChange } from './types.ts';

/** The task's edits, without what its switches and merges have brought. */
export function editsOf(change: TaskChange): TaskChange {
  return { ...change, base: change.effects?.origin ?? change.base, effects: undefined };
}
