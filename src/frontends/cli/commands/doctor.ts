import { statSync } from 'node:fs';
import path from 'node:path';
import { findExtensions } from '../../../agent/skills/find.ts';
import { openSecrets } from '../../../app/environment.ts';
import { BelayError, ServiceError, UsageError } from '../../../core/errors.ts';
import { listSome, plural } from '../../../core/text.ts';
import { checkGrant } from '../../../policy/grants.ts';
import { lines } from '../../../report/lines.ts';
import { print } from '../../../report/print.ts';
import { findProgram } from '../../../sandbox/paths.ts';
import type { Secrets } from '../../../secrets/secrets.ts';
import { projectSettingsPath, userSettingsPath } from '../../../store/settings/file.ts';
import { loadSettings } from '../../../store/settings/load.ts';
import type { Settings } from '../../../store/settings/schema.ts';
import { launch, line, userEnvironment } from '../../../workspace/git/git.ts';
import type { Project } from '../../../workspace/types.ts';
import { examineChecks } from '../doctor/checks.ts';
import { examineConfinement } from '../doctor/confinement.ts';
import { type Diagnosis, good, warn } from '../doctor/diagnosis.ts';
import { examineModel } from '../doctor/model.ts';
import { examineServers } from '../doctor/servers.ts';
import type { Flags } from '../flags.ts';
import { projectToRead } from '../project.ts';

/** The first that can be told a repository's object format. */
const OLDEST_GIT = '2.28';

const marks = { good: '✓', warn: '!', bad: '✗' };

const isFile = (file: string) => statSync(file, { throwIfNoEntry: false })?.isFile();

async function examineGit(): Promise<Diagnosis> {
  const remedy = `Install git ${OLDEST_GIT} or later, with \`sudo apt install git\` or \`brew install git\`.`;
  if (!findProgram('git')) throw new ServiceError(`Not installed.\n${remedy}`);
  const answer = await line(launch('git', ['--version'], { cwd: '/', env: userEnvironment() }));
  const version = answer.replace('git version ', '');
  const isTooOld = version.localeCompare(OLDEST_GIT, 'en', { numeric: true }) < 0;
  if (isTooOld) throw new ServiceError(`${version} is too old.\n${remedy}`);
  return good(version);
}

function examineSettings(root: string, { allow, deny, notices }: Settings): Diagnosis {
  const faults = [...allow, ...deny].flatMap((grant) => checkGrant(grant) ?? []);
  if (faults.length) throw new UsageError(faults.join('\n'));
  const files = [projectSettingsPath(root), userSettingsPath()].filter(isFile);
  const found = files.join('\n') || 'The defaults: there is no .agentrc or config.json.';
  return notices.length ? warn([found, ...notices].join('\n')) : good(found);
}

/** Undefined where the user has none. */
async function examineExtensions({ root }: Project, secrets: Secrets): Promise<Diagnosis | undefined> {
  const { skills, commands, faults } = await findExtensions(root, secrets.isSecretFile);
  const list = (noun: string, names: string[]) =>
    names.length ? [`${plural(names.length, noun)}: ${listSome(names, 12)}`] : [];
  const text = [
    ...list(
      'skill',
      skills.map(({ name }) => name),
    ),
    ...list(
      'command',
      commands.map(({ name }) => `/${name}`),
    ),
    ...faults,
  ].join('\n');
  return text ? (faults.length ? warn : good)(text) : undefined;
}

export async function doctor(_: string[], flags: Flags & { ping?: boolean }): Promise<number> {
  let problems = 0;

  /** Prints one topic, and says whether those that depend on it can be examined. */
  async function report(topic: string, examine: () => Promise<Diagnosis>): Promise<boolean> {
    const { tone, text } = await examine().catch((error): Diagnosis => {
      if (error instanceof BelayError) return { tone: 'bad', text: error.message };
      throw error;
    });
    const heading = `${marks[tone]} ${topic}`.padEnd(15);
    const [first, ...rest] = text.split('\n');
    const details = rest.filter(Boolean).flatMap((detail) => lines('plain', detail, ' '.repeat(heading.length)));
    print([...lines(tone, heading + first), ...details]);
    if (tone === 'bad') problems += 1;
    return tone !== 'bad';
  }

  const found: { project?: Project; settings?: Settings } = {};
  if (await report('git', examineGit)) {
    await report('project', async () => {
      found.project = await projectToRead(flags);
      return good(found.project.isGit ? found.project.root : `${found.project.root}, a folder without git`);
    });
  }
  await report('settings', async () => {
    const root = found.project?.root ?? path.resolve(flags.C ?? '.');
    found.settings = loadSettings(root, flags);
    return examineSettings(root, found.settings);
  });

  const { project, settings } = found;
  const secrets = project && settings && openSecrets(project, settings);
  const skipped = warn('Not examined. Mend what failed above first.');
  await report('confinement', () => examineConfinement(settings));
  const hasModel = await report('model', async () => (settings ? examineModel(settings, flags.ping) : skipped));
  await report('checks', async () => (secrets ? examineChecks(project, settings, secrets) : skipped));
  if (secrets) {
    if (Object.keys(settings.mcpServers ?? {}).length)
      await report('MCP servers', () => examineServers(project, settings, secrets));
    const extensions = await examineExtensions(project, secrets);
    if (extensions) await report('extensions', async () => extensions);
  }
  print(lines('plain', problems ? `\n${plural(problems, 'problem')} to mend.` : '\nBelay is ready.'));
  if (problems === 1 && !hasModel) print(lines('plain', '`belay verify` and the hooks need no model, and are ready.'));
  return problems ? 1 : 0;
}
