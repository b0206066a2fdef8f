// Where a task stands, in one message. Given the history, a small model copies its own earlier replies.
import { setTimeout as sleep } from 'node:timers/promises';
import { describeChecks } from '../../checks/describe.ts';
import { WAIT_SECONDS } from '../../checks/step-checks.ts';
import { isTestFile } from '../../checks/test-files.ts';
import { prompt } from '../../core/prompts.ts';
import { clip, listSome } from '../../core/text.ts';
import type { Digest } from '../../model/types.ts';
import { placesOf } from '../context/failure-source.ts';
import type { Step } from '../context/steps.ts';
import type { Parts } from '../parts.ts';
import type { TaskState } from '../state/state.ts';
import { steer } from './steer.ts';
import { MOST_CHARACTERS, type View, viewOf } from './view.ts';

/** Of results, of what the user has shown, and of earlier tasks. */
const MOST_RECENT = 3;
const LONGEST_EARLIER_TASK = 300;

function describeEarlier({ text, receipt }: TaskState): string {
  const summary = clip(receipt?.summary ?? '', LONGEST_EARLIER_TASK);
  return prompt('local/earlier', { task: clip(text, LONGEST_EARLIER_TASK), summary });
}

/** What the user has shown that is no file in view, such as a command's output. Its first line says what it is. */
function includedIn(steps: Step[], { files }: View): string[] {
  const texts = steps.flatMap(({ said }) => said.flatMap(({ kind, text }) => (kind === 'included' ? text : [])));
  // Of the tests, those that fail are in view, and others would only lead it astray.
  const isLeftOut = (word: string) => files.has(word) || isTestFile(word);
  return texts.filter((text) => !text.split('\n', 1)[0]?.split(/[ ,]/).some(isLeftOut)).slice(-MOST_RECENT);
}

/** The latest calls, but for those whose effect the files and the checks show. */
function resultsIn(steps: Step[], { files }: View): string[] {
  return steps.slice(-MOST_RECENT).flatMap((step) =>
    step.results.flatMap(({ name, title, ok, output }) => {
      const isInView = name === 'read' && files.has(title) && output.length <= MOST_CHARACTERS.file;
      const isPast = step !== steps.at(-1) && (!ok || name === 'finish');
      if (isPast || (ok && (isInView || name === 'write'))) return [];
      const text = name === 'finish' && ok ? step.said.map((each) => each.text).join('\n') : output;
      return prompt('local/result', { name, title, text });
    }),
  );
}

export async function digestOf(parts: Parts<'run' | 'task' | 'profile' | 'workspace'>): Promise<Digest> {
  const { run, task, profile } = parts;
  const { checks, rules } = await parts.workspace;
  // The failing test is the way to the code. In a conversation, though, any task may be a question.
  if (!profile.mayAnswer && !profile.isUnjudged && !checks.atSteps)
    await Promise.race([checks.baselineResults, sleep(WAIT_SECONDS * 1000, null, { ref: false })]);

  const { state } = task;
  const { history } = run.recorder;
  const view = await viewOf(parts);
  const steps = state.steps ? history.steps.slice(-state.steps) : [];
  const results = steps.flatMap((step) => step.results);
  const words = history.usersWords.slice(history.usersWords.lastIndexOf(state.text)).join('\n');
  const changed = [...new Set(state.checkpoints.slice(1).flatMap(({ touched }) => touched))];
  const { current } = view;
  const isProtected = rules.protection();
  const isRed = view.failing.length > 0;
  const steering = steer({
    words,
    files: profile.isReadOnly ? [] : [...view.files.keys()].filter((file) => !isProtected(file)),
    results,
    failedIn: isRed
      ? view.failing.flatMap(({ failures }) => failures.flatMap(placesOf).map(({ file }) => file))
      : undefined,
    isChanged: changed.length > 0,
    mayBeMended: current.some(({ fixed }) => fixed.length) || view.areTestsPending,
    repeats: state.repeats,
  });

  const reported = isRed ? view.failing : current.filter(({ passed }) => passed && changed.length);
  const earlier = run.recorder.state.tasks.slice(0, -1).filter(({ isRewound }) => !isRewound);
  // It answers the last thing that it has read.
  const testsFirst = [...view.files].sort(([one], [other]) => Number(isTestFile(other)) - Number(isTestFile(one)));
  const sections = [
    ...history.guidance,
    ...earlier.slice(-MOST_RECENT).map(describeEarlier),
    ...includedIn(history.steps, view).map((text) => clip(text, MOST_CHARACTERS.file)),
    ...testsFirst.map(([file, text]) => prompt('local/file', { file, text: text.trimEnd() })),
    ...resultsIn(steps, view).map((text) => clip(text, MOST_CHARACTERS.file)),
    changed.length && prompt('local/changed', { files: listSome(changed) }),
    // Without these, it makes up its summary.
    !isRed && clip(results.flatMap(({ diff }) => diff ?? []).join(''), MOST_CHARACTERS.file),
    reported.length && prompt('local/checks', { checks: describeChecks(reported) }),
    prompt(state.kind === 'ask' && profile.audience ? 'local/question' : 'local/task', { words }),
    steering.mustChange && prompt('local/next-change', { files: steering.mustChange.join(' or ') }),
    changed.length && !isRed && !profile.isUnjudged && prompt('local/next-finish'),
  ];
  return { ...steering, text: run.environment.secrets.redactor.redact(sections.filter(Boolean).join('\n\n')) };
}
