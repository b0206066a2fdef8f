// Which files differ between two trees, as the rest of Belay names them.
import { groupBy } from '../../core/collections.ts';
import type { Receipt } from '../../core/events.ts';
import type { FileChange } from '../types.ts';
import type { Difference } from './entries.ts';
import { toText } from './names.ts';

export function changesOf(found: Difference[]): FileChange[] {
  const added = groupBy(
    found.filter(({ before }) => !before),
    ({ after }) => after?.id,
  );
  // Of several with one content, such as empty files, nobody can tell which went where.
  const deleted = groupBy(
    found.filter(({ after }) => !after),
    ({ before }) => before?.id,
  );
  return found.map(({ name, before, after }) => {
    const path = toText(name);
    if (!before || after) return { path, status: before ? 'modified' : 'added' };
    const [twin, ...others] = added.get(before.id) ?? [];
    const isMoved = twin && !others.length && deleted.get(before.id)?.length === 1;
    return { path, status: 'deleted', ...(isMoved && { movedTo: toText(twin.name) }) };
  });
}

/** A change's files as events list them. */
export function listChanges(changes: FileChange[]): Pick<Receipt, 'files' | 'deleted' | 'moved'> {
  const deleted = changes.flatMap(({ path, status }) => (status === 'deleted' ? path : []));
  const moved = changes.flatMap(({ path, movedTo }): [string, string][] => (movedTo ? [[path, movedTo]] : []));
  return { files: changes.map(({ path }) => path), ...(deleted.length && { deleted }), ...(moved.length && { moved }) };
}
