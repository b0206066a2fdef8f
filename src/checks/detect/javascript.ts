import path from 'node:path';
import { isTestFile } from '../test-files.ts';
import type { Check, ProjectFiles } from '../types.ts';
import { commandsIn, reportOnly, rewritesFiles, splitVariables, watchesOrPublishes } from './commands.ts';
import {
  type Candidate,
  CODE,
  type Ecosystem,
  folderOf,
  foldersWith,
  has,
  isAside,
  isInside,
  keyOf,
  outermost,
  readAll,
  upwards,
} from './ecosystem.ts';
import { LOCK_FILES, type PackageManager, packageManagerOf } from './package-manager.ts';
import {
  calledScript,
  expandScripts,
  kindOf,
  lifecycleOf,
  type Manifest,
  onlyCompiles,
  readManifest,
  splitScript,
} from './scripts.ts';

interface Package extends Manifest {
  manager: PackageManager & { root: string };
  tsconfig: string;
}

type Step = Pick<Check, 'command' | 'kind'> & { isGuess?: boolean };

/** The usual names of each kind of script, best first. */
const SCRIPT_NAMES: [Check['kind'], string[]][] = [
  ['test', ['test', 'test:unit', 'test:run', 'test:ci', 'unit', 'tests']],
  ['types', ['typecheck', 'type-check', 'check-types', 'check:types', 'test:types', 'lint:types', 'types:check']],
  ['lint', ['lint', 'lint:check', 'check:lint', 'test:lint', 'eslint']],
  ['format', ['format:check', 'check:format', 'check-format', 'format-check', 'fmt:check', 'prettier:check']],
];

const FIXES: [RegExp, string][] = [
  [/\bbiome (check|ci)\b/, 'biome check --write --no-errors-on-unmatched {files}'],
  [/\bbiome format\b/, 'biome format --write --no-errors-on-unmatched {files}'],
  [/\bprettier(?![\w./:-])/, 'prettier --write --ignore-unknown {files}'],
  [/\beslint(?![\w./:-])/, 'eslint --fix {files}'],
];

const DEPENDENCY_FIELDS =
  'dependencies devDependencies optionalDependencies peerDependencies overrides resolutions workspaces pnpm catalog catalogs';
const NOT_FROM_A_PACKAGE =
  /^(node|npm|npx|pnpm|yarn|bunx?|deno|sh|bash|make|rm|cp|mv|mkdir|echo|git|python3?|\S*\/\S*)( |$)/;

/** A command that installs, or asks the registry about what is installed. */
const ASKS_REGISTRY =
  /(^|[&;] *)(npx )?((npm(@\S+)?|pnpm|yarn|bun) (-\S+ )*(install|ci|i|audit|outdated)|lerna bootstrap)(?!\S)/m;

/** A script that only runs one of each member's own. */
const FOR_EACH_MEMBER =
  /^(pnpm( \S+)* (-r|--recursive|--filter[= ]\S*\*\S*)|npm .* (--workspaces|-ws)|yarn workspaces (foreach|run)|bun( run)? --filter|turbo|lerna run|nx (run-many|affected))(?!\S)[^&|;]*$/;

export const javascript: Ecosystem = {
  toolchain: 'javascript',
  manifests: ['package.json'],

  async detect(files) {
    const checks: Candidate[] = [];
    /** The scripts at a workspace's root that stand for its members' own. They run only if no member has one. */
    const forEach: Candidate[] = [];
    const members: { cwd: string; root: string }[] = [];
    for (const cwd of foldersWith(files, 'package.json')) {
      const manager = await packageManagerOf(files, cwd);
      // A workspace's own script for a kind of check covers its members. A guess covers only what they do not state.
      const isCovered = ({ kind, isGuess }: Step) =>
        checks.some((check) => check.cwd === manager.root && check.kind === kind && (check.source || isGuess));
      const isStray = manager.root === cwd && checks.some((check) => check.kind === 'test' && isInside(cwd, check.cwd));
      if (isStray) continue;
      if (cwd !== manager.root) members.push({ cwd, root: manager.root });
      const tsconfig = await readAll(files, cwd, 'tsconfig.json');
      const pkg = { ...(await readManifest(files, cwd)), manager, tsconfig };
      const buildsFirst = cwd !== manager.root && /"\^\w/.test(await readAll(files, manager.root, 'turbo.json'));
      for (const step of stepsOf(pkg).filter((each) => !isCovered(each))) {
        const check = checkOf(step, pkg, cwd, buildsFirst);
        const script = pkg.scripts.get(calledScript(step.command, pkg.scripts) ?? '') ?? '';
        (FOR_EACH_MEMBER.test(script) ? forEach : checks).push({
          ...check,
          ...(lacksDependencies(pkg, cwd, files) && { lacksDependencies: true }),
        });
      }
    }
    const isLeftToMembers = ({ kind, cwd }: Candidate) =>
      checks.some((each) => each.kind === kind && isInside(each.cwd, cwd));
    checks.push(...forEach.filter((check) => !isLeftToMembers(check)));
    if (!checks.some(({ kind }) => kind === 'test') && (await usesNodeTest(files))) {
      checks.push({ command: 'node --test', cwd: '', kind: 'test', files: CODE });
    }
    /** A guess at a workspace's root, where each test file lies in a member that has a test command of its own. */
    function isNeedlessGuess({ source, kind, cwd }: Candidate): boolean {
      if (source || kind !== 'test') return false;
      const own = members.filter(({ root }) => root === cwd).map((member) => member.cwd);
      const isTested = (member: string) => checks.some((each) => each.kind === kind && each.cwd === member);
      const isLoose = (file: string) => isInside(file, cwd) && !own.some((member) => isInside(file, member));
      return own.length > 0 && own.every(isTested) && !files.paths.some((file) => isLoose(file) && isTestFile(file));
    }
    return checks.filter((check) => !isNeedlessGuess(check));
  },

  async restate(command, { program, cwd, files }) {
    const manager = await packageManagerOf(files, cwd);
    return program
      ? direct(command.replace(/\b(npx|bunx|pnpm (exec|dlx)|yarn dlx)( -\S+)* /, ''), { manager })
      : command;
  },

  dependencyKey(name, text) {
    if (name === 'package.json') return keyOf(text, 'json', DEPENDENCY_FIELDS.split(' '));
    return LOCK_FILES.includes(name) ? text : undefined;
  },

  async install(files, manifests) {
    const managers = await Promise.all(manifests.map((file) => packageManagerOf(files, folderOf(file))));
    return managers
      .filter(({ root }) => has(files, root, 'package.json'))
      .map(({ install, root }) => ({ command: install, cwd: root }));
  },
};

export const deno: Ecosystem = {
  toolchain: 'javascript',
  manifests: ['deno.json', 'deno.jsonc'],

  async detect(files) {
    const hasTests = (cwd: string) =>
      files.paths.some((file) => isInside(file, cwd) && /(^|[/._])test\.m?[jt]sx?$/.test(file));
    // Beside a package.json, the file mostly serves to publish.
    const roots = outermost(foldersWith(files, ...deno.manifests)).filter((cwd) => !has(files, cwd, 'package.json'));
    // The sandbox confines it.
    return roots.filter(hasTests).map((cwd) => ({ command: 'deno test --allow-all', cwd, kind: 'test', files: CODE }));
  },
};

/** `buildsFirst`: Turborepo builds the members that this one imports before its script. */
function checkOf({ isGuess, ...step }: Step, pkg: Package, cwd: string, buildsFirst: boolean): Candidate {
  const own = { ...step, cwd, source: isGuess ? undefined : path.join(cwd, 'package.json') };
  const check = { ...own, ...optionsOf(step, pkg) };
  if (step.kind !== 'test') return check;
  const script = calledScript(step.command, pkg.scripts);
  if (buildsFirst && script) return { ...check, command: direct(`turbo run ${script}`, pkg), alternatives: [own] };
  // In a new clone, tests that import the package's output load only after a build.
  const build = callOf('build', pkg);
  const mayNeedBuild = pkg.scripts.has('build') && !step.command.includes(build) && isSafeToRun(build, pkg);
  const others = mayNeedBuild ? [`${build} && ${step.command}`] : [];
  // People install with npm where the project's own manager is not on their machine.
  if (script && pkg.manager.name !== 'npm') others.push(`npm run ${script}`);
  return { ...check, alternatives: others.map((command) => ({ ...own, command })) };
}

function lacksDependencies({ dependencies, manager }: Package, cwd: string, files: ProjectFiles): boolean {
  const folders = upwards(cwd).filter((folder) => isInside(folder, manager.root));
  return (
    dependencies.length > 0 &&
    !folders.some((folder) => has(files, folder, 'node_modules/', 'node_modules', '.pnp.cjs'))
  );
}

function stepsOf(pkg: Package): Step[] {
  const steps: Step[] = [];
  for (const [kind, names] of SCRIPT_NAMES) {
    const choices = names.filter((name) => isRealScript(pkg.scripts.get(name))).map((name) => plan(name, kind, pkg));
    const chosen = choices.find((choice) => choice.length > 0) ?? withoutScript(kind, pkg, steps);
    steps.push(...chosen.filter((step) => !steps.some((earlier) => isSame(earlier, step, pkg))));
  }
  return steps;
}

function isRealScript(script: string | undefined): boolean {
  return Boolean(script?.trim()) && !/^(echo [^&|;]*(&& exit \d|; ?exit \d)?|true|exit \d|:)$/.test(script ?? '');
}

function isSame(a: Step, b: Step, pkg: Package): boolean {
  const bodyOf = ({ command }: Step) => {
    const script = pkg.scripts.get(calledScript(command, pkg.scripts) ?? '');
    return script ? direct(script, pkg) : command;
  };
  return bodyOf(a) === bodyOf(b) || a.command.endsWith(` && ${b.command}`);
}

function callOf(name: string, { manager }: Package): string {
  // `bun test` is Bun's own runner, not the script.
  return name === 'test' && manager.name !== 'bun' ? `${manager.name} test` : `${manager.name} run ${name}`;
}

/** Part of a script, as a command that works outside it. */
function direct(part: string, { manager }: Pick<Package, 'manager'>): string {
  const [variables, command] = splitVariables(part);
  return NOT_FROM_A_PACKAGE.test(command) ? part : `${variables}${manager.exec} ${command}`;
}

/** The checks that a script stands for: itself, or its parts where one could hide another. */
function plan(name: string, named: Check['kind'], pkg: Package, callers: string[] = []): Step[] {
  // The compiler is no test, whatever its script is called.
  const kind = onlyCompiles(callOf(name, pkg), pkg.scripts) ? 'types' : named;
  const whole = { command: callOf(name, pkg), kind };
  const stages = lifecycleOf(name, pkg.scripts).map((script) =>
    splitScript(script, pkg.scripts, (other) => callOf(other, pkg)),
  );
  const isSafe = isSafeToRun(whole.command, pkg);
  if (stages.includes(undefined) || callers.includes(name))
    return isSafe ? [{ kind, command: whole.command + skipInstalls(name, pkg) }] : [];
  const all = stages.flatMap((stage) => stage ?? []);
  const parts = all.filter((part) => !ASKS_REGISTRY.test(part));
  // A side script that installs a sample and then runs it has nothing to run without that.
  if (callers.length && parts.length < all.length && !kindOf(whole.command, pkg.scripts)) return [];

  const steps: Step[] = [];
  // Build steps stay in front of whatever follows them.
  const builds: string[] = [];
  let unusedBuilds = 0;
  for (const part of parts) {
    const called = calledScript(part, pkg.scripts);
    const partKind = kindOfPart(part, kind, pkg);
    const command = direct(reportOnly(part), pkg);
    if (partKind) {
      const own = called ? plan(called, partKind, pkg, [...callers, name]) : [{ command, kind: partKind }];
      steps.push(...own.map((step) => ({ ...step, command: [...builds, step.command].join(' && ') })));
      unusedBuilds = 0;
    } else {
      builds.push(command);
      unusedBuilds++;
    }
  }
  // What comes last is no build step: it is a check by a program that Belay does not know.
  if (unusedBuilds > 0) steps.push({ command: builds.join(' && '), kind });

  const [only] = steps;
  const isOneCheck = steps.length === 1 || (steps.length === 2 && unusedBuilds > 0 && only?.kind === 'test');
  const asksRegistry = ASKS_REGISTRY.test(expandScripts(whole.command, pkg.scripts));
  if (isSafe && isOneCheck && !asksRegistry) return [{ ...whole, kind: only?.kind ?? kind }];
  return steps.filter(({ command }) => isSafeToRun(command, pkg));
}

/** For a script that must run whole: the flag that leaves out its `pre` and `post` scripts, if they only install. */
function skipInstalls(name: string, { manager, scripts }: Package): string {
  const around = [`pre${name}`, `post${name}`].flatMap((stage) => commandsIn(scripts.get(stage) ?? ''));
  const onlyInstall = around.length > 0 && around.every((command) => ASKS_REGISTRY.test(command));
  return onlyInstall && manager.name === 'npm' ? ' --ignore-scripts' : '';
}

function isSafeToRun(command: string, pkg: Package): boolean {
  const text = expandScripts(command, pkg.scripts);
  return !watchesOrPublishes(text) && !rewritesFiles(text);
}

function kindOfPart(part: string, scriptKind: Check['kind'], pkg: Package): Check['kind'] | undefined {
  const called = calledScript(part, pkg.scripts) ?? '';
  if (/^(build|compile|generate|clean)/.test(called)) return undefined;
  const onlyChecksTypes =
    onlyCompiles(part, pkg.scripts) && (scriptKind !== 'test' || emitsNothing(pkg) || /test|type/.test(called));
  const named = SCRIPT_NAMES.find(([, names]) => names.includes(called))?.[0];
  // Each `test:…` script is a check of its own, and no build step for those that follow.
  const isPart = /^(test|lint|check):/.test(called) && !/build|prepare|setup|gen/.test(called);
  const kindByName = /lint|size|type|dts|format|style|spell|deps|exports|pack|audit|licen/.test(called)
    ? 'lint'
    : scriptKind;
  return kindOf(part, pkg.scripts) ?? (onlyChecksTypes ? 'types' : (named ?? (isPart ? kindByName : undefined)));
}

function emitsNothing({ tsconfig }: Package): boolean {
  return /^[^/\n]*"noEmit"\s*:\s*true/m.test(tsconfig);
}

/** A tool that the project plainly uses, though no script names it. */
function withoutScript(kind: Check['kind'], pkg: Package, found: Step[]): Step[] {
  const step = (command: string) => [{ command: direct(command, pkg), kind, isGuess: true }];
  const uses = (name: string) => pkg.dependencies.includes(name);
  if (kind === 'test' && uses('vitest')) return step('vitest run');
  if (kind === 'test' && uses('jest')) return step('jest');
  if (kind === 'test' && uses('mocha')) return step('mocha');
  if (kind === 'test' && pkg.manager.name === 'bun' && uses('@types/bun')) return step('bun test');
  if (kind === 'format' && /\bprettier\b.* (--check|-c|-l)\b/.test(pkg.scripts.get('format') ?? '')) {
    return plan('format', kind, pkg);
  }
  if (kind !== 'types' || !uses('typescript') || !pkg.tsconfig || pkg.tsconfig.includes('"references"')) return [];
  const runsTsc = (command: string) => /\b(tsc|tsgo)\b/.test(expandScripts(command, pkg.scripts));
  if ([...found.map(({ command }) => command), callOf('lint', pkg)].some(runsTsc)) return [];
  // Older versions of TypeScript refuse the two options together.
  const tsc = `tsc --noEmit${pkg.tsconfig.includes('"emitDeclarationOnly"') ? ' --emitDeclarationOnly false' : ''}`;
  return emitsNothing(pkg) || /^tsc( &&|$)/.test(pkg.scripts.get('build') ?? '') ? step(tsc) : [];
}

function optionsOf({ command, kind }: Step, pkg: Package): Pick<Check, 'files' | 'fix'> {
  if (kind === 'test' || kind === 'types') return { files: CODE };
  const text = expandScripts(command, pkg.scripts);
  const fixes = FIXES.filter(([pattern]) => pattern.test(text)).map(([, fix]) => direct(fix, pkg));
  const readsProse = /prettier|markdown|remark|dprint|oxfmt|spell/.test(text);
  return { files: readsProse ? undefined : CODE, ...(fixes.length > 0 ? { fix: fixes.join('; ') } : {}) };
}

async function usesNodeTest(files: ProjectFiles): Promise<boolean> {
  const isTest = (file: string) => /(^test\/.*|[._-]test|^test)\.[cm]?js$/.test(file);
  const sample = files.paths.find((file) => isTest(file) && !isAside(file.replace(/(^|\/)tests?\//, '/')));
  return sample !== undefined && /['"]node:test['"]/.test((await files.read(sample)) ?? '');
}
