// The composition root: from options to all that a session, the hook or `verify` works with.
import { flaggedImages } from '../agent/context/attach.ts';
import { readInstructions } from '../agent/context/instructions.ts';
import type { Environment } from '../agent/environment.ts';
import { findExtensions } from '../agent/skills/find.ts';
import { BelayError, UsageError } from '../core/errors.ts';
import type { RunFlags } from '../core/events.ts';
import { modelSecrets, openModel } from '../model/open.ts';
import { checkGrant } from '../policy/grants.ts';
import { registrySecrets } from '../sandbox/credentials.ts';
import { probeConfinement } from '../sandbox/probe.ts';
import { Secrets } from '../secrets/secrets.ts';
import type { Picture } from '../store/images.ts';
import { findRun } from '../store/runs.ts';
import { loadSettings } from '../store/settings/load.ts';
import type { Settings } from '../store/settings/schema.ts';
import { serverSecrets, settingsHoldSecret } from '../tools/mcp/config.ts';
import { findInterrupted, recoverInterrupted } from '../workspace/apply/recovery.ts';
import { BUILD_CACHES, DEPENDENCY_FOLDERS } from '../workspace/generated.ts';
import { openProject } from '../workspace/project.ts';
import type { Project } from '../workspace/types.ts';
import { flagsOf, resumedFlags, type SessionOptions } from './options.ts';

export interface SessionEnvironment extends Environment {
  /** The terms that a run stores, so that `resume` goes on under them. */
  flags: RunFlags;
  /** Those of the `image` option. The first task or `resume` takes them. */
  images: Picture[];
  /** What the user should hear before any work. */
  notices: string[];
}

/** What to tell the user of an apply or undo that was cut short. Looking writes nothing. */
export function describeInterrupted(project: Project): string | undefined {
  try {
    const pending = findInterrupted(project);
    if (!pending) return undefined;
    const { action, run } = pending;
    return `The ${action} of run ${run} was interrupted, and may be half done. \`belay ${action} ${run}\` settles it.`;
  } catch (error) {
    if (error instanceof BelayError) return error.message;
    throw error;
  }
}

/** A project's secrets, with those in the settings of models and MCP servers. Each command makes one and hands it on. */
export function openSecrets(project: Project, settings: Settings): Secrets {
  const secrets = new Secrets(project, {
    secrets: settings.secrets,
    notSecret: settings.notSecret,
    skippedFolders: [...DEPENDENCY_FOLDERS, ...BUILD_CACHES],
    holdsSecret: (file) => settingsHoldSecret(project, file),
  });
  secrets.redactor.add(modelSecrets(settings).values);
  secrets.redactor.add(
    [...serverSecrets({ project, settings }), ...registrySecrets()].filter(
      (value) => !settings.notSecret.values.includes(value),
    ),
  );
  return secrets;
}

/**
 * Wrong usage shows here, before a run is stored or a token spent. A write that was cut short is settled first, unless
 * `isReadOnly` says that the user's files must stay as they are.
 */
export async function openEnvironment(
  options: SessionOptions,
  { isReadOnly = false } = {},
): Promise<SessionEnvironment> {
  const probing = probeConfinement();
  const project = await openProject(options.cwd ?? '.');
  const interrupted = isReadOnly ? describeInterrupted(project) : (await recoverInterrupted(project))?.message;
  const given = flagsOf(options, project.subfolder);
  const stored =
    options.resume && (await import('./stored-runs.ts')).loadRun(project, findRun(project.root, options.resume));
  const flags = stored ? resumedFlags(stored.flags ?? {}, given) : given;
  const { trust, mcpServers } = options;
  const settings = loadSettings(project.root, { ...flags, trust, mcpServers, isJudging: isReadOnly });
  for (const grant of [...settings.allow, ...settings.deny]) {
    const fault = checkGrant(grant);
    if (fault) throw new UsageError(fault);
  }

  const secrets = openSecrets(project, settings);
  const { isSecretFile } = secrets;
  const images = flaggedImages(options.image ?? [], { root: project.root, isSecretFile });
  if (options.branch !== undefined)
    await (await import('../workspace/apply/publish.ts')).assertBranchFree(project, options.branch);
  if (!options.lazyModel) readInstructions({ project, secrets });
  const model = options.lazyModel ? undefined : await openModel(settings);
  if (model) for (const choice of Object.values(settings.roles ?? {})) await openModel({ ...settings, ...choice });
  return {
    project,
    settings,
    secrets,
    extensions: await findExtensions(project.root, isSecretFile),
    confinement: await probing,
    openModel: async (choice) => (choice ? openModel({ ...settings, ...choice }) : (model ?? openModel(settings))),
    modelSecrets: modelSecrets(settings),
    flags,
    images,
    notices: [...(interrupted ? [interrupted] : []), ...settings.notices],
  };
}
