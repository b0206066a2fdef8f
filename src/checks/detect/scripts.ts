// Understands package.json scripts well enough to tell what they run.
import type { Check, ProjectFiles } from '../types.ts';
import { commandsIn, programOf, splitVariables } from './commands.ts';
import { entriesOf, parseTable, readAll, type Table } from './ecosystem.ts';

export type Scripts = Map<string, string>;

export interface Manifest {
  scripts: Scripts;
  dependencies: string[];
  fields: Table;
}

const SCRIPT_CALL =
  /\b(?:(?:npm|pnpm|yarn|bun(?= run))(?: -s| --silent)?(?: run(?:-script)?)?(?: -s| --silent| --if-present)?|node --run) ([\w:.-]+)(?![\w:./-])/g;
/** Commands that run several scripts, named by patterns. */
const SEQUENCE = /\b(?:run-s|run-p|npm-run-all2?|concurrently)((?: [^\s&|;]+)+)/g;
const BY_EXPRESSION = /\bpnpm run (?:--\S+ )*(['"]?)\/(.+?)\/\1(?= |$)/gm;

const GRAVEST_FIRST: Check['kind'][] = ['test', 'lint', 'types', 'format'];

export async function readManifest(files: ProjectFiles, folder: string): Promise<Manifest> {
  const fields = parseTable(await readAll(files, folder, 'package.json'), 'json') ?? {};
  return {
    fields,
    scripts: new Map(entriesOf(fields.scripts).map(([name, script]) => [name, String(script)])),
    dependencies: [...entriesOf(fields.dependencies), ...entriesOf(fields.devDependencies)].map(([name]) => name),
  };
}

/** A script with its `pre` and `post` scripts. */
export function lifecycleOf(name: string, scripts: Scripts): string[] {
  return [`pre${name}`, name, `post${name}`].flatMap((stage) => scripts.get(stage) ?? []);
}

/** A command, followed by a line for every script that it reaches. */
export function expandScripts(command: string, scripts: Scripts): string {
  const texts = new Set([command]);
  for (const text of texts) {
    const called = [...text.matchAll(SCRIPT_CALL)].map(([, name = '']) => name);
    const listed = scriptsListedBy(text, scripts);
    for (const script of [...called, ...listed].flatMap((name) => lifecycleOf(name, scripts))) texts.add(script);
  }
  return [...texts].join('\n');
}

function scriptsListedBy(text: string, scripts: Scripts): string[] {
  const words = [...text.matchAll(SEQUENCE)].flatMap(([, list = '']) => list.replace(/['"]/g, '').split(' '));
  const expressions = [...text.matchAll(BY_EXPRESSION)].map(([, , source = '']) => source);
  const names = [...scripts.keys()];
  return [
    ...words.flatMap((word) => names.filter((name) => matchesGlob(word.replace(/^(npm|pnpm|yarn|bun):/, ''), name))),
    ...expressions.flatMap((source) => names.filter((name) => matchesExpression(source, name))),
  ];
}

/** As npm-run-all has it, `*` ends at a colon and `**` does not. */
function matchesGlob(glob: string, name: string): boolean {
  const stem = glob.replace(/\*+$/, '');
  return stem === glob
    ? name === glob
    : name.startsWith(stem) && (glob.endsWith('**') || !name.includes(':', stem.length));
}

function matchesExpression(source: string, name: string): boolean {
  try {
    return new RegExp(source).test(name);
  } catch {
    return false;
  }
}

/** The script that a command begins by calling, whatever arguments follow. */
export function scriptCalledBy(command: string, scripts: Scripts): string | undefined {
  const [call] = splitVariables(command)[1]
    .replace(/^npm t$/, 'npm test')
    .matchAll(SCRIPT_CALL);
  return call?.index === 0 && scripts.has(call[1] ?? '') ? call[1] : undefined;
}

/** The script that a command does nothing but call. */
export function calledScript(command: string, scripts: Scripts): string | undefined {
  const [call] = command.matchAll(SCRIPT_CALL);
  return call?.[0] === command && scripts.has(call[1] ?? '') ? call[1] : undefined;
}

/** What a command checks, judged by the programs that it reaches. Undefined for a build step or the unknown. */
export function kindOf(command: string, scripts: Scripts): Check['kind'] | undefined {
  const kinds = commandsIn(expandScripts(command, scripts)).map((each) =>
    // A compiler that writes its output may be a build step.
    isCompiler(each) && !each.includes(' --noEmit') ? undefined : programOf(each)?.kind,
  );
  return GRAVEST_FIRST.find((kind) => kinds.includes(kind));
}

function isCompiler(command: string): boolean {
  return /^(tsc|tsgo|vue-tsc)$/.test(programOf(command)?.name ?? '');
}

/** Whether TypeScript's compiler is all that a command runs. */
export function onlyCompiles(command: string, scripts: Scripts): boolean {
  const calls = (each: string) => scriptCalledBy(each, scripts) || scriptsListedBy(each, scripts).length;
  const programs = commandsIn(expandScripts(command, scripts)).filter((each) => !calls(each));
  return programs.length > 0 && programs.every(isCompiler);
}

/** The parts of `a && b`, `run-s a b` and `pnpm run /^a/`. Undefined if they may share shell state, or it does more. */
export function splitScript(script: string, scripts: Scripts, call: (name: string) => string): string[] | undefined {
  const parts = script.split('&&').flatMap((text) => {
    const part = text.trim();
    const onlyLists =
      part.replace(BY_EXPRESSION, '') === '' ||
      /^(run-[sp]|npm-run-all2?)( (-[a-z]+|--[a-z-]+|['"]?\w[\w:.*-]*['"]?))+$|^concurrently( (-\S+|['"]?\w+:[\w:*-]+['"]?))+$/.test(
        part,
      );
    const listed = onlyLists ? scriptsListedBy(part, scripts) : [];
    return listed.length ? listed.map(call) : part;
  });
  const isSimple = (part: string) => {
    const unquoted = part.replace(/'[^']*'|"[^"$`]*"/g, '');
    return !/['"|;&$`(){}\n#]|^(cd|export|set|source|\.) |^\w+=\S*$|^$/.test(unquoted);
  };
  return parts.every(isSimple) ? parts : undefined;
}
