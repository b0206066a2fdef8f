import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { needs } from '../support/programs.ts';
import { makeProject, scriptedModel } from '../support/project.ts';
import { switchboard } from '../support/samples.ts';
import { done, edit } from '../support/scripted-server.js';
import { tempDir } from '../support/temp.ts';

const action = parse(readFileSync('action.yml', 'utf8'));

/** Runs the action's steps as a runner does: inputs fill in `env`, and each script goes to bash. */
async function runAction(given, { cwd, env }) {
  const temp = tempDir();
  const runner = {
    GITHUB_ACTIONS: 'true',
    GITHUB_ACTION_PATH: path.resolve(),
    RUNNER_TEMP: temp,
    GITHUB_OUTPUT: `${temp}/output`,
  };
  const fill = (text) =>
    text.replace(/\${{ inputs\.(\S+) }}/, (_, name) => given[name] ?? action.inputs[name].default ?? '');
  for (const step of action.runs.steps) {
    const inputs = Object.fromEntries(Object.entries(step.env ?? {}).map(([name, text]) => [name, fill(text)]));
    await execa('bash', ['-eo', 'pipefail', '-c', step.run], { cwd, env: { ...env, ...runner, ...inputs } });
  }
  const lines = readFileSync(runner.GITHUB_OUTPUT, 'utf8').trim().split('\n');
  return Object.fromEntries(lines.map((line) => line.split(/=(.*)/)));
}

test('the action works in a shallow, detached clone with no git identity, and its inputs stay data', async (context) => {
  needs(context, 'bwrap');
  const origin = makeProject(switchboard('bad'));
  origin.commit('Second');
  origin.git('clone', '-q', '--depth=1', `file://${origin.root}`, '../clone');
  const inClone = (...args) => origin.git('-C', '../clone', ...args);
  inClone('switch', '-q', '--detach');
  const cwd = origin.path('../clone');
  const model = await scriptedModel([edit('state.txt', 'bad', 'ok'), done('Mend the state.')]);

  const task = '--mend it; $(touch made) `touch made` "now"';
  const inputs = {
    task,
    branch: 'belay/fix',
    checks: 'grep -q ^ok state.txt\r\n\ntest "a b" = \'a b\'\n',
    'require-proof': 'true',
  };
  const outputs = await runAction(inputs, { cwd, env: { ...model.env, HOME: origin.home } });

  expect(Object.keys(outputs).sort()).toEqual(Object.keys(action.outputs).sort());
  expect(outputs).toMatchObject({ outcome: 'verified', proof: 'red-to-green', changed: 'true', branch: 'belay/fix' });
  expect(model.requests[0].messages.at(-1).content).toContain(task);
  expect(existsSync(path.join(cwd, 'made'))).toBe(false);
  expect(readFileSync(outputs.summary, 'utf8')).toContain(`test "a b" = 'a b' passes`);
  expect(readFileSync(outputs.patch, 'utf8')).toContain('+ok');
  expect(inClone('show', '--format=%s', 'belay/fix')).toMatch(/^Mend the state[\s\S]*\+ok/);
  inClone('push', '-q', 'origin', 'belay/fix');
  expect(origin.git('show', 'belay/fix:state.txt')).toBe('ok');
});

test('no script of the action or of a recipe has anything interpolated, and every input is used', () => {
  const recipes = readdirSync('recipes/github').map((name) => parse(readFileSync(`recipes/github/${name}`, 'utf8')));
  const steps = [action.runs, ...recipes.flatMap(({ jobs }) => Object.values(jobs))].flatMap((job) => job.steps);
  expect(steps.filter(({ run }) => run?.includes('${{'))).toEqual([]);
  for (const name of Object.keys(action.inputs)) expect(JSON.stringify(action.runs)).toContain(`inputs.${name} `);
  const script = readFileSync('scripts/action-run.sh', 'utf8');
  for (const name of Object.keys(action.runs.steps.at(-1).env)) expect(script).toContain(name);
});

test('actionlint passes the recipes, against the action’s own inputs and outputs', async (context) => {
  needs(context, 'actionlint');
  const project = makeProject({ '.github/workflows/.keep': '' });
  cpSync('action.yml', project.path('action.yml'));
  for (const name of readdirSync('recipes/github')) {
    const recipe = readFileSync(`recipes/github/${name}`, 'utf8').replace('uses: OWNER/belay@VERSION', 'uses: ./');
    writeFileSync(project.path(`.github/workflows/${name}`), recipe);
  }
  expect(await execa('actionlint', { cwd: project.root, reject: false })).toMatchObject({ exitCode: 0, stdout: '' });
});
