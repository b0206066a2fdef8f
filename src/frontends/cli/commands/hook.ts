import path from 'node:path';
import { assetPath } from '../../../core/assets.ts';
import { UsageError } from '../../../core/errors.ts';
import { isGranted, whyUnconfined } from '../../../policy/grants.ts';
import { lines } from '../../../report/lines.ts';
import { print, warn } from '../../../report/print.ts';
import { isWithin } from '../../../sandbox/paths.ts';
import { probeConfinement } from '../../../sandbox/probe.ts';
import { loadSettings } from '../../../store/settings/load.ts';
import { type InstalledHook, installHook, uninstallHook } from '../../../workspace/hook/install.ts';
import { commonDir } from '../../../workspace/project.ts';
import type { Project } from '../../../workspace/types.ts';
import { HOSTS, type HostName } from '../../stop-hook/hosts.ts';
import { installStopHook, switchedOffBy, uninstallStopHook } from '../../stop-hook/install.ts';
import type { Flags } from '../flags.ts';
import { projectToRead } from '../project.ts';

const NEIGHBOURS = {
  script: 'Your own hook runs first.',
  husky: 'Husky’s commands run first.',
  'pre-commit': 'It runs before the pre-commit framework’s hooks.',
  lefthook: 'Lefthook’s commands run first. When lefthook rewrites its hook, run `belay hook install` again.',
};

function notesOn(project: Project, { file, beside, shared }: InstalledHook): string[] {
  const isInFiles = !isWithin(file, commonDir(project));
  const notes = [
    beside && NEIGHBOURS[beside],
    shared && `The hooks in ${shared} are unchanged and still run, through this repository’s own core.hooksPath.`,
    isInFiles && 'The two added lines are safe to commit: they do nothing in a clone without `belay hook install`.',
  ];
  return notes.flatMap((note) => note || []);
}

type HookFlags = Flags & { agent?: HostName };

async function installFor(agent: HostName, project: Project): Promise<undefined> {
  const { title, nextStep } = HOSTS[agent];
  const [confinement, settings] = [await probeConfinement(), loadSettings(project.root, {})];
  const file = installStopHook(project, agent);
  const does = `When ${title} says that it is done, Belay runs the checks on what it changed, and sends back what is wrong.`;
  const sharing = 'The file is safe to commit: the hook does nothing for those who do not have Belay.';
  print([
    ...lines('good', `✓ Installed the stop hook in ${path.relative('.', file)}`),
    ...lines('plain', `${does}\n${nextStep}`, '  '),
    ...lines('dim', `${sharing}\n\`belay hook uninstall --agent ${agent}\` removes it.`, '  '),
  ]);
  const offSwitch = switchedOffBy(project, agent);
  if (offSwitch) warn(`"${offSwitch}" in that file keeps every hook from running.`);
  if (confinement.kind === 'none' && !isGranted('unconfined', settings))
    warn(
      `${whyUnconfined(confinement)} Or put "unconfined" under "allow" in your settings. Until then it judges nothing.`,
    );
}

export async function install(_: string[], flags: HookFlags): Promise<undefined> {
  if (flags.agent && flags.apply)
    throw new UsageError('--apply is for the pre-commit hook. A stop hook changes no file.');
  const project = await projectToRead(flags);
  if (flags.agent) return installFor(flags.agent, project);
  const hook = await installHook(project, assetPath('bin', 'belay.js'), Boolean(flags.apply));
  const onFix = flags.apply ? 'A verified fix joins the commit unasked.' : 'A fix joins the commit only if you agree.';
  const notes = [`Each commit now runs the quick checks on what is staged. ${onFix}`, ...notesOn(project, hook)];
  print([
    ...lines('good', `✓ Installed the pre-commit hook in ${path.relative('.', hook.file)}`),
    ...lines('plain', notes.join('\n'), '  '),
    ...lines('dim', '`git commit --no-verify` skips it once, and `belay hook uninstall` removes it.', '  '),
  ]);
}

export async function uninstall(_: string[], flags: HookFlags): Promise<undefined> {
  const project = await projectToRead(flags);
  const wasInstalled = flags.agent ? uninstallStopHook(project, flags.agent) : await uninstallHook(project);
  print(
    lines('plain', wasInstalled ? 'Removed Belay’s hook. Other hooks are as they were.' : 'Belay has no hook here.'),
  );
}
