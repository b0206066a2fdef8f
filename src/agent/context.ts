import path from 'node:path';
import { prompt } from '../core/assets.ts';
import type { Message, ToolSpec } from '../model/types.ts';
import { foldedMessage } from './folded.ts';
import { estimateTokens, messagesOf, stepsOf } from './history.ts';
import { readInstructions } from './instructions.ts';
import type { Task } from './task.ts';
import { specOf, toolsFor } from './tools/index.ts';

const systemPrompts = new WeakMap<Task, string>();

/** A fixed prefix, then history that only grows between folds, so that the provider's cache keeps hitting. */
export function buildRequest(task: Task): { messages: Message[]; tools: ToolSpec[]; tokens: number } {
  const { journal, state } = task.run.recorder;
  const system = systemPrompts.get(task) ?? systemPrompt(task);
  systemPrompts.set(task, system);

  const steps = stepsOf(journal.events);
  const history = state.folded
    ? [foldedMessage(journal.events), ...steps.slice(state.folded.through + 1).flatMap(messagesOf)]
    : steps.flatMap(messagesOf);
  const messages: Message[] = [{ role: 'system', text: system }, ...history];
  const tools = toolsFor(task).map(specOf);
  return { messages, tools, tokens: estimateTokens([messages, tools]) };
}

function systemPrompt({ run }: Task): string {
  const { project, settings, person } = run.options;
  const parts = [
    prompt('system', { project: path.basename(project.root), platform: process.platform }),
    prompt(person ? 'attended' : 'unattended'),
    project.subfolder && prompt('subfolder', { subfolder: project.subfolder }),
    settings.protect.length && prompt('protected', { globs: settings.protect.join(', ') }),
    ...readInstructions(project).map(({ file, text }) => prompt('instructions', { file, text })),
  ];
  return run.recorder.redactor.redact(parts.filter(Boolean).join('\n\n'));
}
