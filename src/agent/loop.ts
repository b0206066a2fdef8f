import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Receipt } from '../core/events.ts';
import { Approvals } from './approvals.ts';
import { Budget } from './budget.ts';
import { briefing } from './context/briefing.ts';
import { folderRules } from './context/instructions.ts';
import { projectNotes } from './context/notes.ts';
import { Requests } from './context/request.ts';
import { fixStyleAtFinish } from './fix-style.ts';
import { followCheckout } from './follow.ts';
import { combineHooks } from './hooks.ts';
import { limitWarnings } from './limits.ts';
import type { Feature, TaskParts } from './parts.ts';
import { act } from './phases/act.ts';
import { check, earlyWarnings, startChecksInTime } from './phases/check.ts';
import { conclude, endingFor } from './phases/conclude.ts';
import { gate, precheck } from './phases/gate.ts';
import { think } from './phases/think.ts';
import type { Profile } from './profile.ts';
import type { Run } from './run.ts';
import { shellEdits } from './shell-edits.ts';
import { skills } from './skills/tool.ts';
import { type Phase, phaseOf } from './state/state.ts';
import { Task } from './task.ts';
import { builtInTools } from './tools/index.ts';
import { mcpTools } from './tools/mcp.ts';
import { userHooks } from './user-hooks/user-hooks.ts';

/** Every task has these. */
const FEATURES: Feature[] = [
  builtInTools,
  skills,
  mcpTools,
  projectNotes,
  briefing,
  startChecksInTime,
  shellEdits,
  followCheckout,
  folderRules,
  earlyWarnings,
  limitWarnings,
  fixStyleAtFinish,
  userHooks,
];

/** Puts together the run's latest task. A member of a team names its lead, whose grants and limits it shares. */
export function openTask(run: Run, profile: Profile, member?: { name: string; lead: TaskParts }): TaskParts {
  const { limits } = run.environment.settings;
  const task = new Task(run.recorder, limits.timeout);
  const approvals = new Approvals(task, run, profile, member && { name: member.name, lead: member.lead.approvals });
  const budget = new Budget(task, limits, member && { name: member.name, lead: member.lead.budget });
  // Loading code and starting processes block, so the first request goes first: one turn to connect, one to send.
  const workspace = nextTurn()
    .then(() => nextTurn())
    .then(() => import('./prepare.ts'))
    .then(({ prepareWorkspace }) => prepareWorkspace({ run, task, profile, approvals }));
  workspace.catch((error) => task.stop(error));
  return { run, task, profile, approvals, budget, workspace };
}

/**
 * Each phase does its work and records it as events. The state that those lead to names the next phase,
 * so a task that is opened again from its journal goes on where it was.
 *
 *   (precheck) ─► think ─► act ─► check ─► (team) ─► gate ─► ended
 *                   ▲───────────────┴────────┴─────────┘
 */
export async function runLoop(parts: TaskParts, features: Feature[] = []): Promise<Receipt> {
  const { task, profile } = parts;
  const hooks = combineHooks([...FEATURES, ...features].map((feature) => feature(parts)));
  const requests = new Requests(parts, hooks.tools);
  const phases: Record<Exclude<Phase, 'ended'>, () => Promise<void>> = {
    precheck: () => precheck(parts), // see what is red before troubling the model
    think: () => think(parts, requests, hooks), // ask the model for its next step
    act: () => act(parts, hooks), // run its tool calls
    check: () => check(parts, hooks), // check the diff, checkpoint, run the checks, anchor or recover
    team: hooks.runTeam, // each member runs this loop too
    gate: () => gate(parts, hooks), // prove the tree, or send it back
  };
  try {
    for (let phase = phaseOf(task.state, profile); phase !== 'ended'; phase = phaseOf(task.state, profile)) {
      task.signal.throwIfAborted();
      await phases[phase]();
    }
  } catch (error) {
    task.record(endingFor(task, error));
  }
  return conclude(parts, hooks);
}
