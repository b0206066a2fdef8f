// The checks see a file of credentials as git has it, so they say nothing of an edit to one.
import { listSome } from '../../core/text.ts';
import type { EvidenceSource } from '../types.ts';

export const hiddenEdits: EvidenceSource = async ({ policy: { hidden } }) => {
  if (!hidden?.files.length) return {};
  const unseen = `No check saw the edits to ${listSome(hidden.files)}`;
  if (!hidden.isByChange) return { gaps: [`${unseen}, as secret files are hidden from them.`] };
  const reason = `${unseen}, since the change itself adds to "secrets" in .agentrc.`;
  return { concerns: [{ kind: 'hidden', outcome: 'unverified', reason, request: `${reason} Take that back.` }] };
};
