import { isDeepStrictEqual } from 'node:util';
import type { Checkpoint } from '../../checks/step-checks.ts';
import type { Extras } from '../../core/delivery.ts';
import type {
  CheckReport,
  EventOf,
  LeftBehind,
  Plan,
  Receipt,
  RunEvent,
  RunFlags,
  TaskKind,
  TaskTerms,
  ToolCall,
  Usage,
} from '../../core/events.ts';
import { nextRepair, noRepair, type Repair } from './repair.ts';
import { isOpen, newTeam, nextTeam, type Team } from './team.ts';

/** How many steps back a stall is looked for. */
const DIGESTS_KEPT = 30;
const CHANGE_FILES = ['edit', 'write', 'shell'];

export interface TaskState {
  number: number;
  kind: TaskKind;
  text: string;
  terms: TaskTerms;
  steps: number;
  /** The team's included. */
  usage: Usage;
  team: Team;
  plan?: Plan;
  /** Constraints and acceptance commands that the model set and then left out. */
  dropped: string[];
  /** The acceptance commands among those. */
  droppedCommands: string[];
  /** For each test that the task added and that failed, the last checkpoint on which it did. */
  ownFailures: Record<string, number>;
  /** For the memory, if the task ends verified. */
  notes: EventOf<'note'>[];

  /** What the user had. Undefined until the tree is ready. */
  base?: string;
  /** The rest of their checkout: its branches, index and so on, as stored. */
  baseState?: string;
  /** Whether that was their index, not their files. */
  staged?: boolean;
  /** The first is where the task started, and the last is the tree as it is now. */
  checkpoints: Checkpoint[];
  anchors: number[];
  /** What was reverted and not done again, and what no checkpoint holds. */
  leftBehind: LeftBehind[];
  extras?: Extras;
  repair: Repair;
  /** Whether the task has a change to offer, and is not just a question between two others. */
  worked: boolean;
  checks: CheckReport[];
  /** The checkpoint that `checks` ran on. Undefined until the baseline is in. */
  checkedAt?: number;

  /** Calls of the latest reply that have no result yet. */
  openCalls: ToolCall[];
  stepIsChecked: boolean;
  /** Calls that may have changed files since the tree was last captured. */
  unsaved: EventOf<'call'>[];
  /** Replies in a row that called no tool. */
  silences: number;
  /** The text of the latest replies, as far back as each was cut off. The next reply goes on with it. */
  cutOffs: string[];
  digests: string[];
  /** Steps in a row that only gave what an earlier one gave. */
  repeats: number;
  /** Grants that the model needed and did not get. */
  refused: string[];

  claim?: EventOf<'finish'>;
  turnbacks: Record<EventOf<'turnback'>['cause'], number>;
  /** What the gate has asked the model to settle. */
  requests: string[];
  ending?: EventOf<'end'>;
  receipt?: Receipt;
  fate?: 'applied' | 'undone' | 'discarded';
  /** The user took the conversation back to before it. */
  isRewound?: boolean;
}

export interface RunState {
  run: string;
  startedAt: string;
  tasks: TaskState[];
  usage: Usage;
  /** The size of the latest request. */
  contextTokens: number;
  /** Grants that the user gave for the rest of the run. */
  grants: string[];
  flags?: RunFlags;
  folded?: EventOf<'fold'>;
}

const noUsage: Usage = { input: 0, cached: 0, output: 0, cost: 0 };
const noTurnbacks: TaskState['turnbacks'] = { owed: 0, inherited: 0, concerns: 0, review: 0, user: 0 };

export const emptyState: RunState = { run: '', startedAt: '', tasks: [], usage: noUsage, contextTokens: 0, grants: [] };

export function stateOf(events: Iterable<RunEvent>): RunState {
  let state = emptyState;
  for (const event of events) state = nextState(state, event);
  return state;
}

/** The run's state is what this pure function makes of its journal's events, and nothing else. */
export function nextState(state: RunState, event: RunEvent): RunState {
  if (event.type === 'run') return { ...state, run: event.run, startedAt: event.startedAt };
  if (event.type === 'task') return { ...state, tasks: [...state.tasks, newTask(event, state)] };
  if (event.type === 'flags') return { ...state, flags: withProtections(event.flags, state.flags) };
  if (event.type === 'fold') return { ...state, folded: event };
  if (event.type === 'revoked') return { ...state, grants: state.grants.filter((grant) => grant !== event.grant) };
  if (event.type === 'rewound')
    return { ...state, tasks: state.tasks.map((task) => (task.number < event.to ? task : rewound(task))) };

  const number = 'task' in event ? event.task : state.tasks.length;
  const tasks = state.tasks.map((task) =>
    task.number === number ? { ...task, ...changeTo(task, event), team: nextTeam(task.team, event) } : task,
  );
  if (event.type === 'spent') return { ...state, tasks, usage: add(state.usage, event.usage) };
  if (event.type === 'reply')
    return { ...state, tasks, usage: add(state.usage, event.usage), contextTokens: event.usage.input };
  if (event.type === 'approval' && event.always) return { ...state, tasks, grants: [...state.grants, event.grant] };
  return { ...state, tasks };
}

/** Unless its change is in the user's files, the work before it is the unapplied work again. */
function rewound(task: TaskState): TaskState {
  return { ...task, isRewound: true, worked: task.fate === 'applied', fate: task.fate ?? 'discarded' };
}

function newTask(event: EventOf<'task'>, earlier: RunState): TaskState {
  const { task, kind, text } = event;
  return {
    number: task,
    kind,
    text,
    // Before tasks stored their terms, a quoted log was the only sign of `fix --log`.
    terms: event.terms ?? { failedElsewhere: kind === 'fix' && /^\| /m.test(text) },
    steps: 0,
    usage: noUsage,
    team: newTeam(event, pendingTask(earlier)),
    dropped: [],
    droppedCommands: [],
    ownFailures: {},
    notes: [],
    checkpoints: [],
    anchors: [0],
    leftBehind: kind === 'ask' ? [] : (pendingTask(earlier)?.leftBehind ?? []),
    repair: noRepair,
    worked: false,
    checks: [],
    openCalls: [],
    stepIsChecked: true,
    unsaved: [],
    silences: 0,
    cutOffs: [],
    digests: [],
    repeats: 0,
    refused: [],
    turnbacks: noTurnbacks,
    requests: [],
  };
}

function changeTo(task: TaskState, event: RunEvent): Partial<TaskState> {
  switch (event.type) {
    case 'start': {
      // A task starts anew when its copy follows the checkout.
      const { base, commit, tree, files, deleted, moved, effects, staged, state: baseState } = event;
      const first = { checkpoint: 0, commit, tree, files, deleted, moved, effects, touched: files };
      return { base, baseState, staged, checkpoints: [first], anchors: [0], ownFailures: {} };
    }
    case 'message':
      return { repeats: 0, silences: 0, cutOffs: [] };
    case 'reply':
      return {
        steps: event.step,
        usage: add(task.usage, event.usage),
        openCalls: event.calls,
        stepIsChecked: !event.calls.length,
        silences: event.calls.length ? 0 : task.silences + (event.cutOff ? 0 : 1),
        cutOffs: event.cutOff ? [...task.cutOffs, event.calls.length ? '' : event.text] : [],
      };
    case 'spent':
      return { usage: add(task.usage, event.usage) };
    case 'call':
      return CHANGE_FILES.includes(event.name) ? { unsaved: [...task.unsaved, event] } : {};
    case 'tool':
      return { openCalls: task.openCalls.filter((call) => call.id !== event.id) };
    case 'approval': {
      const others = task.refused.filter((grant) => grant !== event.grant);
      return { refused: event.granted ? others : [...others, event.grant] };
    }
    case 'plan':
      return {
        plan: event.plan,
        dropped: droppedBy(event.plan, task.plan, task.dropped, ['constraints', 'accept']),
        droppedCommands: droppedBy(event.plan, task.plan, task.droppedCommands, ['accept']),
      };
    case 'note':
      return { notes: [...task.notes, event] };
    case 'checkpoint': {
      const { type: _, task: __, ...checkpoint } = event;
      // Most steps change no new file. Sharing the list keeps a long task's state small.
      const earlier = lastCheckpoint(task)?.files;
      const files = earlier && isDeepStrictEqual(earlier, event.files) ? earlier : event.files;
      return {
        checkpoints: [...task.checkpoints, { ...checkpoint, files }],
        repair: nextRepair(task.repair, event),
        worked: true,
        unsaved: [],
        leftBehind: without(task.leftBehind, event.touched),
      };
    }
    case 'violation': {
      const items = event.reverted ? event.files.map((path) => ({ path, why: `reverted (${event.rule})` })) : [];
      return changeTo(task, { type: 'left-behind', items });
    }
    case 'left-behind':
      return {
        leftBehind: [
          ...without(
            task.leftBehind,
            event.items.map(({ path }) => path),
          ),
          ...event.items,
        ],
        ...(event.extras && { extras: event.extras, worked: true }),
      };
    case 'checks': {
      const { checks, checkpoint, stage } = event;
      const failing = stage === 'baseline' ? [] : checks.flatMap(({ newFailing }) => newFailing);
      const ownFailures = { ...task.ownFailures, ...Object.fromEntries(failing.map((name) => [name, checkpoint])) };
      return { checks, checkedAt: checkpoint, ownFailures, repair: nextRepair(task.repair, event) };
    }
    case 'anchor':
      return { anchors: [...task.anchors, event.checkpoint], repair: noRepair };
    case 'rollback': {
      const kept = Object.entries(task.ownFailures).filter(([, checkpoint]) => checkpoint <= event.to);
      return { repair: noRepair, ownFailures: Object.fromEntries(kept) };
    }
    case 'checked': {
      if (!event.digest) return { stepIsChecked: true, unsaved: [] };
      const repeats = task.digests.includes(event.digest) ? task.repeats + 1 : 0;
      return {
        stepIsChecked: true,
        unsaved: [],
        repeats,
        digests: [...task.digests, event.digest].slice(-DIGESTS_KEPT),
      };
    }
    case 'finish':
      return { claim: event, worked: task.worked || hasResult(task) };
    case 'turnback':
      return {
        claim: undefined,
        turnbacks: { ...task.turnbacks, [event.cause]: task.turnbacks[event.cause] + 1 },
        requests: [...task.requests, ...(event.requests ?? [])],
      };
    case 'end':
      return { ending: event };
    case 'judged': {
      const { task: _, checks, ...ending } = event;
      const checkedAt = lastCheckpoint(task)?.checkpoint;
      return { ending: { ...ending, type: 'end' }, checks, checkedAt, receipt: undefined };
    }
    case 'approved': {
      if (!task.ending) return {};
      const { ifApproved, findings, accepted = [], ...rest } = task.ending;
      const settled = { ...findings, doubts: [], awaitsApproval: false };
      const ending = {
        ...rest,
        ...ifApproved,
        findings: settled,
        accepted: [...accepted, ...(findings?.doubts ?? [])],
      };
      return { ending, receipt: task.receipt && { ...task.receipt, ...ifApproved, ...settled }, refused: [] };
    }
    case 'result':
      return { receipt: event };
    case 'resume':
      return {
        ending: undefined,
        receipt: undefined,
        repeats: 0,
        silences: 0,
        turnbacks: task.ending ? noTurnbacks : task.turnbacks,
        claim: isCutShort(task) ? task.claim : undefined,
      };
    case 'applied':
    case 'undone':
    case 'discarded':
      return { fate: event.type };
    default:
      return {};
  }
}

function without(items: LeftBehind[], paths: string[]): LeftBehind[] {
  const dropped = new Set(items.length ? paths : []);
  return items.filter(({ path }) => !dropped.has(path));
}

/** No way of going on with a run lifts what the user protected in it. */
function withProtections(flags: RunFlags, earlier?: RunFlags): RunFlags {
  return { ...flags, protect: [...new Set([...(earlier?.protect ?? []), ...(flags.protect ?? [])])] };
}

function add(total: Usage, more: Usage): Usage {
  return {
    input: total.input + more.input,
    cached: total.cached + more.cached,
    output: total.output + more.output,
    cost: total.cost === null || more.cost === null ? null : total.cost + more.cost,
  };
}

function droppedBy(
  plan: Plan,
  earlier: Plan | undefined,
  dropped: string[],
  keys: ('constraints' | 'accept')[],
): string[] {
  const promised = (each?: Plan) => keys.flatMap((key) => each?.[key] ?? []);
  return [...new Set([...dropped, ...promised(earlier)])].filter((item) => !promised(plan).includes(item));
}

/** Whether something outside the work stopped it, so that it can go on as it was. */
export function isCutShort({ ending }: TaskState): boolean {
  return !ending || ['interrupted', 'budget', 'error'].includes(ending.outcome);
}

export function lastCheckpoint(task: TaskState): Checkpoint | undefined {
  return task.checkpoints.at(-1);
}

/** Whether `apply` would have anything to do. */
export function hasResult(task: TaskState): boolean {
  const head = lastCheckpoint(task);
  return Boolean(head?.files.length || head?.effects || task.extras?.ignored.length || task.extras?.installs.length);
}

/** The name under `refs/belay/<run>/` that keeps a task's checkpoints. */
export function refOf(task: TaskState): string {
  return `task-${task.number}`;
}

/** The task whose change the user has not yet applied or dropped. It holds the unapplied work of those before it. */
export function pendingTask(state: RunState): TaskState | undefined {
  const task = state.tasks.findLast(({ worked }) => worked);
  return task && !task.fate && hasResult(task) ? task : undefined;
}

/** The task that "commit this" means: the unapplied one, or else the last to be applied. */
export function committableTask(state: RunState): TaskState | undefined {
  return pendingTask(state) ?? state.tasks.findLast(({ fate }) => fate === 'applied');
}

export type Phase = 'precheck' | 'think' | 'act' | 'check' | 'team' | 'gate' | 'ended';

/** What the loop does next. */
export function phaseOf(task: TaskState, { startsWithChecks }: { startsWithChecks?: boolean }): Phase {
  if (task.ending) return 'ended';
  if (startsWithChecks && task.checkedAt === undefined) return 'precheck';
  if (task.openCalls.length) return 'act';
  if (!task.stepIsChecked) return 'check';
  if (task.team.members.some(isOpen) || (task.team.attemptsDue && !task.claim)) return 'team';
  return task.claim ? 'gate' : 'think';
}
