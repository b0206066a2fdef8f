import { CheckCache } from '../checks/cache.ts';
import type { Checker, CheckerOptions } from '../checks/checker.ts';
import { ServiceError } from '../core/errors.ts';
import { standingAccess } from '../policy/grants.ts';
import type { Sandbox } from '../sandbox/types.ts';
import type { Settings } from '../store/settings/schema.ts';
import { serverSecrets } from '../tools/mcp/config.ts';
import type { Workspace } from '../workspace/types.ts';
import { openWorkspace, type WorkspaceOptions } from '../workspace/workspace.ts';
import type { Environment } from './environment.ts';

const SETUP_SECONDS = 1800;

export interface Trees {
  workspace: Workspace;
  checker: Checker;
}

type Checking = Pick<CheckerOptions, 'installAccess' | 'onProgress' | 'known'>;
type TreeOptions = Pick<WorkspaceOptions, 'run' | 'base'> & Checking;

export function workspaceIn(
  { project, settings, confinement, secrets, modelSecrets }: Environment,
  options: Pick<WorkspaceOptions, 'run' | 'base' | 'isTemporary'> = {},
): Promise<Workspace> {
  const sandbox = { ...settings.sandbox, secretValues: serverSecrets({ project, settings }) };
  return openWorkspace(project, {
    ...options,
    confinement,
    sandbox,
    withheld: modelSecrets.variables,
    secrets,
    grantsSecrets: standingAccess(settings.allow, settings.deny).secrets,
  });
}

/** A member of the team gets a tree of its own. It shares the lead's checker, so no tree is checked twice. */
export async function withOwnTree(
  environment: Environment,
  lead: Trees,
  place: Pick<WorkspaceOptions, 'run' | 'base'>,
): Promise<Trees> {
  return { ...lead, workspace: await workspaceIn(environment, { ...place, isTemporary: true }) };
}

/** The workspace and its checker. */
export async function openTrees(environment: Environment, { run, base, ...checking }: TreeOptions): Promise<Trees> {
  const workspace = await workspaceIn(environment, { run, base });
  return { workspace, checker: await openChecker(environment, workspace, checking) };
}

export async function openChecker(
  { project, settings }: Environment,
  workspace: Workspace,
  checking: Checking,
): Promise<Checker> {
  const { Checker } = await import('../checks/checker.ts');
  return new Checker(workspace, {
    ...checking,
    cache: new CheckCache(project.root, settings, workspace),
    access: standingAccess(settings.allow, settings.deny),
    setUp: settings.setup ? (sandbox, signal) => runSetup(settings, sandbox, signal) : undefined,
  });
}

/** `setup` is the user's own, trusted command, and it runs before the model has changed anything. */
export async function runSetup({ setup, allow, deny }: Settings, sandbox: Sandbox, signal: AbortSignal): Promise<void> {
  if (!setup) return;
  const access = standingAccess([...allow, 'network'], deny);
  const result = await sandbox.run(setup, { access, signal, timeoutSeconds: SETUP_SECONDS, keepBytes: 1500 });
  signal.throwIfAborted();
  if (result.ending === 'exited' && result.exitCode === 0) return;
  throw new ServiceError(
    `The setup command \`${setup}\` failed. Mend it, or \`setup\` in the settings.\n${result.output}`,
  );
}
