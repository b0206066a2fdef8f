import { groupBy } from '../core/collections.ts';
import { describeRewrite, installCommand, UNCHECKED_CHORE } from '../core/delivery.ts';
import type { CheckReport, Receipt, Usage } from '../core/events.ts';
import { NEEDS_ANSWER, type Outcome } from '../core/outcome.ts';
import { listSome, oneLine, plural, shellQuote } from '../core/text.ts';
import { DECLINED } from '../model/errors.ts';
import { describeDoubt } from '../proof/verdict.ts';
import { grantIn } from '../sandbox/hint.ts';
import { generatedKind } from '../workspace/generated.ts';
import { checkLines, type Line, lines, type Tone } from './lines.ts';

export const looks: Record<Outcome, { mark: string; tone: Tone }> = {
  verified: { mark: '✓', tone: 'good' },
  answered: { mark: '•', tone: 'plain' },
  unverified: { mark: '?', tone: 'warn' },
  blocked: { mark: '■', tone: 'warn' },
  budget: { mark: '■', tone: 'warn' },
  interrupted: { mark: '■', tone: 'warn' },
  conflict: { mark: '✗', tone: 'bad' },
  failed: { mark: '✗', tone: 'bad' },
  error: { mark: '✗', tone: 'bad' },
};

export function describeOutcome({
  outcome,
  proof,
  awaitsApproval,
}: Pick<Receipt, 'outcome' | 'proof' | 'awaitsApproval'>): string {
  if (awaitsApproval) return `${outcome} (waiting for your approval)`;
  return proof && outcome === 'verified' ? `${outcome} (${proof})` : outcome;
}

export function describeTokens(count: number): string {
  return new Intl.NumberFormat('en-US', { notation: 'compact', maximumFractionDigits: 1 }).format(count);
}

export function describeCost({ cost }: Usage): string {
  return cost === null ? 'price unknown' : `$${cost.toFixed(cost < 0.1 ? 4 : 2)}`;
}

export function describeEffort({ run, steps, seconds, usage, provedAt }: Receipt): string {
  if (provedAt)
    return `none: this very change was proved at ${new Date(provedAt).toTimeString().slice(0, 5)}. --rerun checks it again.`;
  const tokens = usage.input + usage.output;
  const cached = usage.cached ? ` (${describeTokens(usage.cached)} cached)` : '';
  const spent = tokens ? [`${describeTokens(tokens)} tokens${cached}`, describeCost(usage)] : [];
  // No model works on a change that is only judged.
  return [...(run ? [plural(steps, 'step')] : ['no model']), ...(seconds ? [`${seconds} s`] : []), ...spent].join(
    ' · ',
  );
}

export function claimLines(requirements: Receipt['requirements']): Line[] {
  // A lone requirement is the task itself, which may be no more than "go on".
  if (requirements.length === 1 && !requirements[0]?.evidence) return [];
  return requirements.flatMap(({ requirement, evidence }) =>
    evidence
      ? lines('plain', `${oneLine(requirement)}: ${oneLine(evidence)}`)
      : lines('dim', `unchecked: ${oneLine(requirement, 100)}`),
  );
}

/** Undefined where there is nothing to say of a review: none ran, or its failing tests speak for it. */
export function openObjections({ objections, doubts = [] }: Receipt): Receipt['objections'] {
  return objections?.length || !doubts.some(({ kind }) => kind === 'challenged') ? objections : undefined;
}

function reviewLines(objections: Receipt['objections']): Line[] {
  if (objections?.length === 0) return lines('good', '✓ no open objection');
  return objections?.flatMap((objection) => lines('warn', `✗ ${oneLine(objection, 500)}`)) ?? [];
}

/** The changed files, with the deletions marked and first, so that no cut of the list hides one. */
export function markedFiles({
  files,
  deleted = [],
  moved = [],
}: Pick<Receipt, 'files' | 'deleted' | 'moved'>): string[] {
  const [inMoves, gone] = [new Set(moved.flat()), new Set(deleted)];
  return [
    ...deleted.flatMap((file) => (inMoves.has(file) ? [] : `${file} (deleted)`)),
    ...files.filter((file) => !gone.has(file) && !inMoves.has(file)),
    ...moved.map(([from, to]) => `${from} → ${to}`),
  ];
}

/** Whether the user should be warned before they take it. Of a chore, or of ignored files, there is nothing to prove. */
export function isUnproved({ outcome, reason, files, effects }: Receipt): boolean {
  const isOnlyExtras = !files.length && !effects && (outcome === 'answered' || outcome === 'unverified');
  return outcome !== 'verified' && reason !== UNCHECKED_CHORE && !isOnlyExtras;
}

/** The files that an apply has written. */
export function describeDelivered(receipt: Receipt, { ignored }: { ignored?: boolean }): string {
  return listSome([...markedFiles(receipt), ...((ignored && receipt.extras?.ignored) || [])], 10);
}

export function describeUndone(files: string[], { effects }: Pick<Receipt, 'effects'>): string {
  const rest = effects ? [effects.commits ? 'what it did to git' : 'its folders'] : [];
  return [...(files.length ? [listSome(files, 10)] : []), ...rest].join(', and ');
}

/** What a result holds beside its edits, for every view of a receipt. */
export function deliverySections({ effects, extras }: Receipt): Section[] {
  const { ignored = [], installs = [] } = extras ?? {};
  const name = effects?.commits ? 'Git' : 'Folders';
  const offers = [
    ...(ignored.length ? [`${listSome(ignored, 10)}, which git ignores`] : []),
    ...(installs.length ? [`\`${installCommand(installs)}\`, which your checkout needs`] : []),
  ];
  return [
    { label: name, title: name, tone: 'plain', items: effects?.summary ?? [] },
    {
      label: 'Pushed',
      title: 'Pushed history',
      tone: 'warn',
      items: effects?.rewritesPushed ? [describeRewrite(effects)] : [],
    },
    { label: 'Offered', title: 'Offered with the change', tone: 'plain', items: offers },
  ];
}

/** One line for each reason. What is on offer has its own. */
export function describeLeftBehind({ leftBehind = [], extras }: Receipt): string[] {
  const { ignored = [], installs = [] } = extras ?? {};
  const isOffered = (path: string) =>
    ignored.some((name) => name === path || name.startsWith(path) || (name.endsWith('/') && path.startsWith(name))) ||
    (installs.length > 0 && generatedKind(path) === 'dependency');
  const groups = groupBy(
    leftBehind.filter(({ path }) => !isOffered(path)),
    ({ why }) => why,
  );
  return [...groups].map(
    ([why, items]) =>
      `${listSome(
        items.map(({ path }) => path),
        10,
      )}: ${why}`,
  );
}

const AUTHORS = { project: 'the project’s own', task: 'written for this change', challenger: 'the challenger’s' };

export interface Section {
  /** Of at most eight letters, for a terminal. */
  label: string;
  title: string;
  tone: Tone;
  items: string[];
}

/** What the gate found, for every view of a receipt. A doubt that is the receipt's reason is not said twice. */
export function findingSections(receipt: Receipt): Section[] {
  const { provedBy = [], unreached = [], doubts = [], gaps = [], testChanges, reason } = receipt;
  // Beside another concern, it would read as praise.
  const counts = receipt.outcome === 'verified' || (receipt.awaitsApproval && !doubts.length);
  const proofs = [...groupBy(counts ? provedBy : [], ({ author }) => author)].map(([author, group]) => {
    const names = group.map(({ name }) => oneLine(name, 100));
    return `${listSome(names, 3)} (${AUTHORS[author]})`;
  });
  const ifAny = (names: string[], words: string) => (names.length ? [`${words} ${listSome(names, 10)}`] : []);
  return [
    { label: 'Proof', title: 'Proved by', tone: 'plain', items: proofs },
    { label: 'Not run', title: 'Not reached', tone: 'warn', items: ifAny(unreached, 'no test runs the change to') },
    {
      label: 'Doubts',
      title: 'Doubts',
      tone: 'warn',
      items: doubts.map(describeDoubt).filter((text) => text !== reason),
    },
    { label: 'Limits', title: 'Not looked at', tone: 'warn', items: gaps },
    {
      label: 'Tests',
      title: 'Tests changed or dropped',
      tone: 'warn',
      items: ifAny(testChanges, 'changed or dropped:'),
    },
  ];
}

/** Each changed expectation, old above new. */
export function expectationLines({ expectations = [] }: Receipt): Line[] {
  const marked = (tone: Tone, text: string, mark: string) => (text ? lines(tone, text, mark) : []);
  return expectations.flatMap(({ file, line, before, after }) => [
    ...lines('dim', `${file}:${line}`),
    ...marked('bad', before, '- '),
    ...marked('good', after, '+ '),
  ]);
}

export function receiptLines(receipt: Receipt): Line[] {
  const { outcome, reason, summary, files, commit, checks, requirements, dropped } = receipt;
  const { mark, tone } = looks[outcome];
  const field = (label: string, values: Line[]) =>
    values.map((line, index) => ({ ...line, text: `  ${(index ? '' : label).padEnd(9)}${line.text}` }));

  const section = ({ label, tone, items }: Section) =>
    field(
      label,
      items.flatMap((item) => lines(tone, item)),
    );

  return [
    { tone, text: `${mark} ${describeOutcome(receipt)}` },
    ...lines('plain', reason, '  '),
    ...field('Summary', summary && !reason.includes(summary) ? lines('plain', summary.trim()) : []),
    ...field(
      'Changed',
      files.length
        ? lines('plain', `${listSome(markedFiles(receipt), 10)}${receipt.run && `  (commit ${commit?.slice(0, 8)})`}`)
        : [],
    ),
    ...deliverySections(receipt).flatMap(section),
    ...field(
      'Left out',
      describeLeftBehind(receipt).flatMap((text) => lines('warn', text)),
    ),
    ...field(
      'Checks',
      checks.flatMap((report) => checkLines(report, { failures: 0 })),
    ),
    ...findingSections(receipt).flatMap(section),
    ...field('', expectationLines(receipt)),
    ...field('Review', reviewLines(openObjections(receipt))),
    ...field('Claims', claimLines(requirements)),
    ...field(
      'Dropped',
      dropped.flatMap((item) => lines('warn', oneLine(item))),
    ),
    ...field('Effort', lines('dim', describeEffort(receipt))),
  ];
}

export type NextStep = [command: string, purpose: string];

/** The tests, and the checks that name none, that fail as they did at the start. */
export function oldFailuresIn(checks: CheckReport[]): string[] {
  return checks.flatMap(({ stillFailing, status }) => (status === 'missing' ? [] : stillFailing));
}

/** A test that only lacks a grant should get it: once accepted as failing, it would guard nothing. */
export function acceptOldFailures({ outcome, checks }: Receipt, belay: string): NextStep[] {
  const isDue = outcome === 'unverified' && oldFailuresIn(checks.filter(({ hint }) => !grantIn(hint))).length > 0;
  return isDue ? [[`${belay} init`, 'accept the old failures by name, once']] : [];
}

/** What to type next. `belay` is the command, with any flags that lead to this project. */
export function nextSteps(receipt: Receipt, { belay, refused }: { belay: string; refused: string[] }): NextStep[] {
  const { run, outcome, files, applied, branch, effects, extras } = receipt;
  const grants = refused.map((grant) => ` --allow ${shellQuote(grant)}`).join('');
  const lacksGrant = grants && !receipt.reason.startsWith(NEEDS_ANSWER);
  const goOn: Partial<Record<Outcome, NextStep>> = {
    blocked: lacksGrant ? [grants, 'grant that and go on'] : [' "<your answer>"', 'go on'],
    budget: ['', 'go on; add a higher limit'],
    interrupted: ['', 'go on'],
    error: receipt.reason.startsWith(DECLINED) ? [' --model <another model>', 'go on with that'] : ['', 'try again'],
    failed: [' "<a hint>"', 'go on'],
    conflict: ['', 'have the model merge it with your changes'],
  };
  const whyApply: Partial<Record<Outcome, string>> = {
    verified: effects ? 'put it in your checkout' : 'put it in your files',
    conflict: 'once your edits are out of its way',
  };
  const resume = goOn[outcome === 'unverified' && receipt.objections?.length ? 'failed' : outcome];

  const steps: NextStep[] = [];
  if (branch) steps.push([`git switch ${shellQuote(branch)}`, 'the change is on this branch']);
  if (files.length) steps.push([`${belay} diff ${run}`, 'see the change']);
  if (receipt.awaitsApproval)
    steps.push([`${belay} approve ${run}`, 'accept that, with no model; it is then verified']);
  steps.push(...acceptOldFailures(receipt, belay));
  if (applied) steps.push([`${belay} undo ${run}`, 'it is applied; take it out again']);
  else if (files.length || effects || extras?.ignored.length) {
    const agreement = effects?.rewritesPushed ? ' --rewrite-pushed' : '';
    steps.push([
      `${belay} apply ${run}${agreement}`,
      whyApply[isUnproved(receipt) ? outcome : 'verified'] ?? 'take it all the same',
    ]);
    if (extras?.ignored.length && (files.length || effects))
      steps.push([`${belay} apply ${run} --ignored`, 'with the files that git ignores']);
  }
  if (extras?.installs.length)
    steps.push([`${belay} apply ${run} --install`, `with \`${installCommand(extras.installs)}\``]);
  if (resume && !applied && !receipt.awaitsApproval) steps.push([`${belay} resume ${run}${resume[0]}`, resume[1]]);
  return steps.length ? steps : [[`${belay} show ${run}`, 'see what happened']];
}

export function nextLines(steps: NextStep[]): Line[] {
  const width = Math.max(...steps.map(([command]) => command.length));
  return [
    ...lines('dim', 'Next:'),
    ...steps.flatMap(([command, purpose]) => lines('plain', `  ${command.padEnd(width)}  # ${purpose}`)),
  ];
}
