import * as z from 'zod';
import { effects, extras, undoneInstall } from './delivery.ts';
import { exitCodes, type Outcome } from './outcome.ts';

const strings = z.array(z.string());
const moved = z
  .array(z.tuple([z.string(), z.string()]))
  .optional()
  .describe('Those of `deleted` that stand unchanged at a new path, each with that path.');
const outcome = z.enum(Object.keys(exitCodes) as Outcome[]);

const usage = z.object({
  input: z.number(),
  cached: z.number().describe('The part of `input` that came from the provider’s cache.'),
  output: z.number(),
  cost: z.number().nullable().describe('US dollars; null where the price is unknown.'),
});

const toolCall = z.object({
  id: z.string(),
  name: z.string(),
  arguments: z.string().describe('JSON as the model wrote it, possibly malformed.'),
});

const image = z.object({
  name: z.string(),
  digest: z.string().describe('Its SHA-256, which names its file in the `images` folder beside the journal.'),
  format: z.enum(['png', 'jpeg', 'gif', 'webp']),
  width: z.number(),
  height: z.number(),
  bytes: z.number(),
});

const plan = z.object({
  goal: z.string().optional(),
  steps: strings,
  done: strings,
  constraints: strings,
  protect: strings,
  accept: strings,
});

const failure = z.object({
  name: z.string(),
  file: z.string().optional(),
  line: z.number().optional(),
  message: z.string(),
});

const checkReport = z.object({
  command: z.string(),
  passed: z.boolean(),
  status: z.enum(['passed', 'failed', 'timeout', 'missing', 'empty']),
  seconds: z.number(),
  tests: z.number().nullable().describe('How many tests ran; null where only the exit code is known.'),
  skipped: z.number().optional().describe('How many tests were skipped.'),
  fixed: strings,
  broken: strings,
  stillFailing: strings,
  flaky: strings,
  newFailing: strings.describe('Tests that the task added and that fail.'),
  notReached: strings.describe('Tests that ran at the start, and that an earlier failure kept from running.'),
  failures: z.array(failure).describe('The first few failures, those that the task caused first.'),
  hint: z.string().optional().describe('Set where the sandbox caused the failure: the setting that lifts it.'),
  byTally: z.boolean().optional().describe('It exited with 0, and failed by the count that it printed.'),
});

const leftBehind = z.object({
  path: z.string().describe('A folder ends with a slash.'),
  why: z.string(),
  inCheckout: z.boolean().optional().describe('A command has changed it in the user’s own checkout.'),
});

const doubt = z.object({
  kind: z.string().describe('The grant `doubt:<kind>` accepts it.'),
  file: z.string(),
  line: z.number(),
  message: z.string().describe('What was seen, and what would settle it.'),
});

const challenge = z
  .object({
    files: strings,
    commit: z.string().describe('Holds the files as the challenger wrote them.'),
    parent: z.string().describe('The tree that was challenged.'),
    failures: z.array(failure.extend({ passedBefore: z.boolean().describe('It passes on the old code.') })),
  })
  .describe('Tests that the challenger wrote, and that failed when Belay ran them.');

const proof = z.enum(['red-to-green', 'no-regression']).nullable();
const decision = z.object({ outcome, reason: z.string(), proof });

/** What the gate found, beside the checks' results. */
const findings = z
  .object({
    provedBy: z
      .array(z.object({ name: z.string(), author: z.enum(['project', 'task', 'challenger']) }))
      .describe('What failed on the old code and passes now, and whose test it is. At most 50 are listed.'),
    unreached: strings.describe('Changed source files that no test executed.'),
    doubts: z.array(doubt).describe('Those that still stand.'),
    gaps: strings.describe('What Belay could not look at.'),
    expectations: z
      .array(z.object({ file: z.string(), line: z.number(), before: z.string(), after: z.string() }))
      .describe('The first few edits behind `testChanges`, and the challenger’s tests that still fail.'),
    awaitsApproval: z.boolean().describe('It is `verified` as soon as the user accepts its test changes and doubts.'),
  })
  .partial();

const ending = {
  outcome,
  reason: z.string(),
  summary: z.string().optional(),
  proof: proof.optional(),
  testChanges: strings.optional(),
  findings: findings.optional(),
  accepted: z.array(doubt).optional().describe('Doubts that the user accepted.'),
  ifApproved: decision.optional().describe('Set while test changes or doubts wait for the user.'),
};

const role = z.enum(['worker', 'explorer', 'attempt', 'reviewer']);
const member = z.string().describe('Its name, which is unique in the task.');
const attempts = z.number().optional().describe('How many attempts compete first.');

const receipt = z.object({
  type: z.literal('result'),
  run: z.string().describe('Empty where no run was stored, as by `verify` and by a green `fix --staged`.'),
  task: z.number(),
  outcome,
  proof,
  reason: z.string(),
  summary: z.string().describe('The model’s own words.'),
  base: z.string().nullable().describe('The commit of the starting tree.'),
  commit: z.string().nullable().describe('The commit of the final tree.'),
  files: strings,
  deleted: strings.optional().describe('Those of `files` that the change deletes.'),
  moved,
  effects: effects.optional(),
  extras: extras.optional(),
  leftBehind: z
    .array(leftBehind)
    .optional()
    .describe('What the task made or did that `apply` will not deliver, and what was reverted.'),
  applied: z.boolean(),
  branch: z.string().optional(),
  checks: z.array(checkReport),
  testChanges: strings.describe('Tests whose expectations changed, or that no longer run.'),
  ...findings.shape,
  requirements: z.array(z.object({ requirement: z.string(), evidence: z.string().nullable() })),
  dropped: strings.describe('Constraints and acceptance commands that the model set and later dropped.'),
  objections: strings.optional().describe('The challenger’s words, that are still open. Absent where no review ran.'),
  provedAt: z.string().optional().describe('`verify` ran nothing, since it proved this very change at that time.'),
  steps: z.number().describe('Those of workers, attempts and reviewers included, as in `usage`.'),
  seconds: z.number(),
  usage,
});

const taskKind = z
  .enum(['change', 'fix', 'ask'])
  .describe('`fix` must end with every check green; `ask` may change nothing.');

const runFlags = z
  .object({
    model: z.string(),
    baseUrl: z.string(),
    check: strings,
    checkIn: z.string().describe('The subfolder where `--check` was typed.'),
    protect: strings,
    allow: strings,
    requireProof: z.boolean(),
    attempts: z.number(),
    review: z.boolean(),
    workerModel: z.string(),
    reviewerModel: z.string(),
    maxSteps: z.number(),
    maxTokens: z.number(),
    maxCost: z.number(),
    timeout: z.number(),
  })
  .partial();

const taskTerms = z
  .object({
    requireProof: z.boolean(),
    failedElsewhere: z.boolean().describe('A log showed the checks to fail, so finding them green proves nothing.'),
    commit: z
      .object({
        head: z.object({ commit: z.string(), tree: z.string() }).describe('Before the first commit, an empty tree.'),
        merged: z
          .array(z.object({ commit: z.string(), tree: z.string() }))
          .optional()
          .describe('The other parents of a merge.'),
        isFirst: z.boolean(),
        checks: z.array(z.looseObject({ command: z.string() })).describe('The checks that judged the commit.'),
      })
      .describe('The task fixes what git is about to commit.'),
  })
  .partial()
  .describe('What is asked of the task, beside its text. It holds for `resume` too.');

function event<const Type extends string, Shape extends z.ZodRawShape>(type: Type, meaning: string, shape: Shape) {
  return z.object({ type: z.literal(type), ...shape }).describe(meaning);
}

/** One line of a journal, and of `--json` output. */
export const runEvent = z.discriminatedUnion('type', [
  event('run', 'The first line of a journal.', {
    version: z.number(),
    run: z.string(),
    root: z.string(),
    startedAt: z.string(),
  }),
  event('flags', 'The flags that a resumed run keeps.', { flags: runFlags }),
  event('task', 'The user gave a task.', {
    task: z.number(),
    kind: taskKind,
    text: z.string(),
    model: z.string(),
    attempts,
    terms: taskTerms.optional(),
    review: z.boolean().optional().describe('A change is reviewed, whatever the flags say. A question is that review.'),
  }),
  event('start', 'The task’s tree is ready.', {
    base: z.string().describe('What the user has.'),
    commit: z.string().describe('Where the model starts: `base`, with any earlier task’s unapplied work.'),
    files: strings,
    deleted: strings.optional(),
    moved,
    tree: z.string(),
    state: z.string().optional().describe('The stored state of the user’s checkout beside its files.'),
    effects: effects.optional(),
    checks: strings,
    staged: z.boolean().optional().describe('`base` is what was staged, and applying the change also stages it.'),
  }),
  event('message', 'The user spoke during a task.', { text: z.string() }),
  event('prefix', 'What requests begin with, from the next reply on. It is stored when it changes.', {
    model: z.string(),
    system: z.string(),
    tools: z.array(
      z.object({ name: z.string(), description: z.string(), parameters: z.record(z.string(), z.unknown()) }),
    ),
  }),
  event('attached', 'The user gave images.', { images: z.array(image) }),
  event('included', 'The model was shown a file or folder that the user named, or the output of their `!` command.', {
    name: z.string(),
    summary: z.string().describe('For people.'),
    text: z.string().describe('For the model.'),
  }),
  event('reply', 'The model replied. This begins a step.', {
    step: z.number(),
    text: z.string(),
    calls: z.array(toolCall),
    usage,
    carry: z.unknown().optional().describe('What the provider wants sent back, such as its reasoning.'),
    cutOff: z.boolean().optional().describe('The output limit ended it before the model was done.'),
  }),
  event('call', 'A tool call began.', { id: z.string(), name: z.string(), title: z.string() }),
  event('tool', 'A tool call ended.', {
    id: z.string(),
    name: z.string(),
    title: z.string(),
    ok: z.boolean(),
    output: z.string().describe('For the model.'),
    summary: z.string().describe('For people.'),
    diff: z.string().optional(),
    images: z.array(image).optional(),
  }),
  event('decision', 'The policy let an action through that needs no grant.', {
    action: z.string(),
    reason: z.string(),
  }),
  event('approval', 'An action needed a grant.', {
    grant: z.string(),
    granted: z.boolean(),
    by: z.enum(['rule', 'user', 'nobody']),
    always: z.boolean().optional(),
    further: z.boolean().optional().describe('The answer in the event before covers this grant too.'),
    member: member.optional(),
    callId: z.string().optional().describe('The tool call that needed it.'),
    action: z.string(),
    reason: z.string(),
  }),
  event('revoked', 'The user took back a grant that held for the rest of the run.', { grant: z.string() }),
  event('plan', 'The plan changed.', { plan }),
  event('note', 'The model asked to remember something, which is kept if the task ends verified.', {
    text: z.string(),
    replaces: z.string().optional(),
  }),
  event('checkpoint', 'The tree changed.', {
    task: z.number(),
    checkpoint: z.number(),
    commit: z.string(),
    tree: z.string(),
    touched: strings.describe('Changed since the checkpoint before.'),
    files: strings.describe('Changed since the base, or since `effects.origin`.'),
    effects: effects.optional(),
    deleted: strings.optional().describe('Those of `files` that are gone.'),
    moved,
  }),
  event('edited', 'What a step with a command changed, in a conversation. It may be cut.', { diff: z.string() }),
  event('violation', 'A change broke a diff rule.', {
    rule: z.string(),
    files: strings,
    reverted: z.boolean(),
    message: z.string(),
  }),
  event('left-behind', 'The task made or did things that no checkpoint holds.', {
    items: z.array(leftBehind),
    extras: extras.optional(),
  }),
  event('checks', 'Checks ran.', {
    stage: z.enum(['baseline', 'step', 'gate']),
    checkpoint: z.number(),
    checks: z.array(checkReport),
  }),
  event('anchor', 'A checkpoint broke nothing.', { checkpoint: z.number() }),
  event('rollback', 'The tree went back to a checkpoint.', {
    to: z.number(),
    abandoned: z.number().describe('The checkpoint that keeps the abandoned attempt.'),
    files: strings,
    lesson: z.string(),
    by: z.enum(['model', 'belay', 'user']),
  }),
  event('feedback', 'Belay spoke to the model.', { topic: z.string(), text: z.string() }),
  event('notice', 'Belay spoke to the user.', { text: z.string() }),
  event('checked', 'A step is over.', {
    digest: z.string().optional().describe('Of its tree and results, for noticing a stall. Waiting has none.'),
  }),
  event('fold', 'Old steps left the model’s context.', {
    through: z.number().describe('The last step folded, counted over the whole run.'),
    budget: z.number(),
  }),
  event('clip', 'The model gets only the ends of the latest step’s long results, which would not fit its window.', {
    tokens: z.number().describe('The most that each result keeps.'),
  }),
  event('drop', 'The model gets only the first of the latest step’s images. The rest would not fit its window.', {
    kept: z.number(),
  }),
  event('finish', 'The model says that the task is done.', {
    summary: z.string(),
    evidence: z.array(z.object({ requirement: z.string(), evidence: z.string() })),
    implied: z.boolean().describe('It only stopped calling tools.'),
  }),
  event('turnback', 'The gate sent the work back.', {
    cause: z.enum(['owed', 'inherited', 'concerns', 'review', 'user']),
    by: z
      .enum(['hook', 'step'])
      .optional()
      .describe('With the cause `user`: it was not the user, but their hook, or what the last step came to.'),
    requests: strings.optional().describe('What would settle the concerns.'),
  }),
  event('assign', 'Work was given to a member of the team.', {
    member,
    role,
    goal: z.string(),
    files: strings.describe('Globs of what a worker may change.'),
    after: strings.describe('The members that it waits for.'),
    accept: strings,
  }),
  event('member', 'A member began or ended. Its own events are in the journal of the run `journal`.', {
    member,
    role,
    journal: z.string(),
    status: z.enum(['working', 'done', 'failed', 'cancelled']),
    result: z.string().optional().describe('What became of its work, in Belay’s words.'),
    report: z.string().optional().describe('Its own words.'),
  }),
  event('spent', 'A member took a step.', { member, usage }),
  event('review', 'The challenger gave its verdict.', { objections: strings, challenge: challenge.optional() }),
  event('end', 'The task’s outcome is decided.', ending),
  event('judged', 'The checks of a task that did not wait for them are done. Its new receipt follows.', {
    task: z.number(),
    checks: z.array(checkReport),
    ...ending,
  }),
  event('approved', 'The user accepted an ended task’s test changes and doubts.', { task: z.number() }),
  receipt,
  event('resume', 'An ended task goes on.', { attempts }),
  event(
    'rewound',
    'The user went back to before a task. The model forgets the rest, whose unapplied work is dropped.',
    {
      to: z.number(),
    },
  ),
  event('applied', 'A task’s change went into the checkout.', {
    task: z.number(),
    merged: strings.describe('Files merged with the user’s later edits.'),
    diverged: z.boolean().describe('The checkout is not the tree that was checked.'),
    manifests: strings.describe('Changed manifests and lock files: dependencies need installing.'),
    onlyStaged: strings
      .optional()
      .describe('Files in which a staged fix overlaps unstaged edits, and so is in the index alone.'),
    notStaged: strings
      .optional()
      .describe('Files in which it builds on edits that are not staged, and so is not in the index.'),
  }),
  event('undone', 'An applied change was taken out again.', { task: z.number(), install: undoneInstall.optional() }),
  event('discarded', 'The user dropped a task’s change. Its commits stay.', { task: z.number() }),
]);

export type RunEvent = z.infer<typeof runEvent>;
export type EventOf<Type extends RunEvent['type']> = Extract<RunEvent, { type: Type }>;
export type Usage = z.infer<typeof usage>;
export type ToolCall = z.infer<typeof toolCall>;
export type StoredImage = z.infer<typeof image>;
export type Plan = z.infer<typeof plan>;
export type Failure = z.infer<typeof failure>;
export type CheckReport = z.infer<typeof checkReport>;
export type LeftBehind = z.infer<typeof leftBehind>;
export type Challenge = z.infer<typeof challenge>;
export type Doubt = z.infer<typeof doubt>;
export type ReceiptFindings = z.infer<typeof findings>;
export type Receipt = z.infer<typeof receipt>;
export type RunFlags = z.infer<typeof runFlags>;
export type TaskTerms = z.infer<typeof taskTerms>;
export type RoleName = z.infer<typeof role>;
export type TaskKind = z.infer<typeof taskKind>;

/** Progress for a screen. It is never stored. */
export type LiveEvent =
  /** More of the reply that is streaming in. The `reply` event then brings all of it. */
  | { type: 'text'; text: string }
  /** More of the model's thinking, or of the provider's summary of it. No stored event repeats it. */
  | { type: 'thinking'; text: string }
  /** More output of the running command. */
  | { type: 'output'; text: string }
  /** The check that is running now, if any, with how long it last took. */
  | { type: 'checking'; command: string | undefined; stage?: 'base' | 'change' | 'evidence'; seconds?: number }
  /** What a member of the team is at. */
  | { type: 'doing'; member: string; text: string };
