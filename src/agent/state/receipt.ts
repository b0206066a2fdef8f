import { groupBy } from '../../core/collections.ts';
import type { LeftBehind, Receipt, ReceiptFindings } from '../../core/events.ts';
import { NOTHING_CHANGED } from '../../core/outcome.ts';
import { oneLine, plural } from '../../core/text.ts';
import { lastCheckpoint, type TaskState } from './state.ts';

const MOST_NAMED_IN_FOLDER = 20;

export const NO_FINDINGS: ReceiptFindings = {
  provedBy: [],
  unreached: [],
  doubts: [],
  gaps: [],
  expectations: [],
  awaitsApproval: false,
};

/** A task's receipt as its journal stands, even if Belay was killed before it wrote one. */
export function receiptOf(run: string, task: TaskState): Receipt {
  const head = lastCheckpoint(task);
  const { ending, claim } = task;
  const applied = task.fate === 'applied';
  if (task.receipt && task.receipt.commit === (head?.commit ?? null)) return { ...task.receipt, applied };
  const verdict = task.receipt
    ? { outcome: 'unverified' as const, reason: 'The tree was rewound after its checks ran.' }
    : ending;
  return {
    type: 'result',
    run,
    task: task.number,
    outcome: verdict?.outcome ?? 'interrupted',
    proof: (verdict === ending && ending?.proof) || null,
    reason: withExtras(verdict?.reason ?? 'Belay was stopped before the task ended.', task),
    summary: ending?.summary ?? claim?.summary ?? '',
    base: task.base ?? null,
    commit: head?.commit ?? null,
    files: head?.files ?? [],
    deleted: head?.deleted ?? [],
    moved: head?.moved,
    effects: head?.effects,
    extras: task.extras,
    leftBehind: byFolder(task.leftBehind),
    applied,
    checks: task.checkedAt === head?.checkpoint ? task.checks : [],
    testChanges: ending?.testChanges ?? [],
    ...NO_FINDINGS,
    ...(verdict === ending && ending?.findings),
    requirements: requirementsOf(task),
    dropped: task.dropped,
    objections: task.team.objections,
    steps: task.steps + task.team.steps,
    seconds: 0,
    usage: task.usage,
  };
}

/** The gate sees only what git would track. */
function withExtras(reason: string, { extras, leftBehind }: TaskState): string {
  if (!reason.startsWith(NOTHING_CHANGED)) return reason;
  if (extras) return reason.replace(NOTHING_CHANGED, 'Only what git ignores was changed.');
  const isInCheckout = leftBehind.some(({ inCheckout }) => inCheckout);
  return isInCheckout ? reason.replace(NOTHING_CHANGED, 'Nothing is left to apply.') : reason;
}

/** What the model gave evidence for, then what it set out to do and gave none for. */
function requirementsOf({ claim, plan, text, kind }: TaskState): Receipt['requirements'] {
  if (!claim) return [];
  const goal = plan?.goal ?? (kind === 'fix' ? undefined : oneLine(text));
  const stated = [...(goal && !claim.evidence.length ? [goal] : []), ...(plan?.constraints ?? [])];
  const normal = (words: string) => words.toLowerCase().replace(/\W+/g, ' ').trim();
  const isCovered = (item: string) =>
    claim.evidence.some(({ requirement }) => normal(requirement).includes(normal(item)));
  return [
    ...claim.evidence,
    ...stated.flatMap((requirement) => (isCovered(requirement) ? [] : { requirement, evidence: null })),
  ];
}

/** Many files of one folder, left for one reason, are named by that folder. */
export function byFolder(items: LeftBehind[]): LeftBehind[] {
  const groups = groupBy(items, ({ path, why }) => `${path.slice(0, path.indexOf('/') + 1)}\0${why}`);
  return [...groups].flatMap(([key, group]) => {
    const [path = '', why = ''] = key.split('\0');
    return path && group.length > MOST_NAMED_IN_FOLDER
      ? { path, why: `${why}: ${plural(group.length, 'file')}` }
      : group;
  });
}
