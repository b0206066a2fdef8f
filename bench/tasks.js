// Runs an agent on a folder of tasks, and judges each result by tests that the agent never saw.
import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';
import { Option, program } from 'commander';
import { agents } from './lib/agents.js';
import { faultOf, judge } from './lib/judge.js';
import { withProject } from './lib/project.js';
import { readTasks } from './lib/task-file.js';

program
  .argument('<folder>', 'of .task files')
  .requiredOption('--out <folder>', 'for results and transcripts; a task that it holds is not run again')
  .addOption(new Option('--agent <name>').choices(Object.keys(agents)).default('belay'))
  .option('--model <name>', 'as Belay takes it', 'local')
  .option('--base-url <url>', 'an OpenAI-compatible server')
  .option('--label <text>', 'the row in the report (default: the agent and the model)')
  .option('--only <names...>', 'just these tasks')
  .option('--max-steps <n>', 'for one task', '30')
  .option('--timeout <seconds>', 'for one task', '1800')
  .option('--settings <json>', 'Belay’s config.json; pi gets its local.replyTokens', '{}')
  .option('--program <file>', 'pi’s launcher')
  .parse();

const folder = path.resolve(program.args[0]);
const { out, agent, only, model, label = `${agent}, ${model}` } = program.opts();
const resultsFile = path.join(out, 'results.jsonl');
// Belay gets a fresh home folder, but the user's keys, Python and local models.
const env = {
  PYENV_ROOT: process.env.PYENV_ROOT ?? path.join(homedir(), '.pyenv'),
  XDG_DATA_HOME: process.env.XDG_DATA_HOME ?? path.join(homedir(), '.local/share'),
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => /_API_KEY$|_PROXY$|^AZURE_/i.test(name))),
};

function readResults() {
  const lines = existsSync(resultsFile) ? readFileSync(resultsFile, 'utf8').split('\n') : [];
  return lines.filter(Boolean).map((line) => JSON.parse(line));
}

async function attempt(project, task) {
  const started = performance.now();
  const { events, calls, ...run } = await agents[agent](project, task, { ...program.opts(), folder, env });
  // A server that is down says nothing of the task, and a later run should try it.
  if (run.error && !run.usage.output) throw new Error(run.error);
  const seconds = Math.round((performance.now() - started) / 1000);
  const transcript = path.join(out, `${label.replace(/\W+/g, '-')}.${task.name}.jsonl`);
  writeFileSync(transcript, events.map((event) => `${JSON.stringify(event)}\n`).join(''));

  await project.git('add', '--all');
  const { stdout } = await project.git('diff', '--cached', '--name-only', project.start);
  const files = stdout.split('\n').filter(Boolean);
  const verdict = await judge(project, task);
  const fault = verdict.solved ? undefined : faultOf({ ...run, ...verdict, calls, files });
  const failedCalls = calls.filter(({ ok }) => !ok).length;
  return { version: 1, label, task: task.name, ...verdict, fault, ...run, failedCalls, files, seconds };
}

function row(name, runs) {
  const count = (test) => runs.filter(test).length;
  const mean = (pick) => runs.reduce((sum, run) => sum + pick(run), 0) / runs.length;
  const tokens = (key) => Math.round(mean(({ usage }) => usage[key])).toLocaleString('en-US');
  const faults = [...new Set(runs.flatMap(({ fault }) => fault ?? []))];
  return [
    name,
    `${count((run) => run.solved)} of ${runs.length}`,
    count((run) => run.claimsSuccess && !run.solved),
    count((run) => run.claimsSuccess && !run.passesVisible),
    mean((run) => run.steps).toFixed(1),
    `${tokens('input')} (${tokens('cached')})`,
    tokens('output'),
    Math.round(mean((run) => run.seconds)),
    faults.map((fault) => `${fault}: ${count((run) => run.fault === fault)}`).join('; '),
  ];
}

function report(results) {
  const claims = ['False successes', 'Against visible tests'];
  const heads = ['Agent', 'Solved', ...claims, 'Steps', 'Input (cached)', 'Output', 'Seconds', 'Where it went wrong'];
  const labels = [...new Set(results.map((result) => result.label))];
  const runsOf = (name) => results.filter((result) => result.label === name);
  const rows = [heads, heads.map(() => '---'), ...labels.map((name) => row(name, runsOf(name)))];
  return rows.map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

try {
  const tasks = readTasks(folder);
  const unknown = only?.find((name) => !tasks.some((task) => task.name === name));
  if (unknown) throw new Error(`${folder} has no task called ${unknown}.`);
  mkdirSync(out, { recursive: true });
  for (const task of tasks.filter(({ name }) => only?.includes(name) ?? true)) {
    if (readResults().some((result) => result.label === label && result.task === task.name)) continue;
    const result = await withProject(task.files, async (project) => {
      const { stdout: start } = await project.git('rev-parse', 'HEAD');
      return attempt({ ...project, start }, task);
    });
    appendFileSync(resultsFile, `${JSON.stringify(result)}\n`);
    console.log(`${task.name}: ${result.fault ?? 'solved'} (${result.ending}, ${result.steps} steps)`);
  }
  console.log(`\n${report(readResults())}`);
} catch (error) {
  program.error(error.message);
}
