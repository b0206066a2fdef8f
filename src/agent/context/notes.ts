import { existsSync } from 'node:fs';
import path from 'node:path';
import { messageOf } from '../../core/errors.ts';
import { Memory, type Note } from '../../store/memory.ts';
import { projectDir } from '../../store/paths.ts';
import { commonDir } from '../../workspace/project.ts';
import type { Project } from '../../workspace/types.ts';
import type { LoopHooks } from '../hooks.ts';
import type { Parts } from '../parts.ts';
import type { Task } from '../task.ts';

/** About 250 tokens. */
const MOST_CHARACTERS = 1000;

/** A repository's linked worktrees share one memory. */
export function memoryOf(project: Project): Memory {
  const shared = commonDir(project);
  return new Memory(projectDir(path.basename(shared) === '.git' ? path.dirname(shared) : project.root));
}

/** A note about files that are all gone says nothing now. It is not removed: they may be on another branch. */
export function applies({ learned }: Note, root: string): boolean {
  return !learned?.files.length || learned.files.some((file) => existsSync(path.join(root, file)));
}

/** Words by their first five letters, so that "migrate" finds "migrations". Scripts with no spaces go by character. */
function termsOf(text: string): Set<string> {
  const words = text.toLowerCase().match(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|[\p{L}\p{N}]{3,}/gu) ?? [];
  return new Set(words.map((word) => word.replace(/s$/, '').slice(0, 5)));
}

/** The notes that fit: first those that share rare words with the task, then the user's, then the newest. */
export function chooseNotes(notes: Note[], task: string): Note[] {
  const wanted = termsOf(task);
  const candidates = notes.map((note) => ({ note, terms: [...termsOf(note.text)].filter((term) => wanted.has(term)) }));
  const counts = new Map<string, number>();
  for (const term of candidates.flatMap(({ terms }) => terms)) counts.set(term, (counts.get(term) ?? 0) + 1);
  const rarity = (term: string) => Math.log(notes.length / (counts.get(term) ?? 1));
  // The user's word counts as much as a word that only one note has.
  const scoreOf = ({ note, terms }: (typeof candidates)[number]) =>
    terms.reduce((sum, term) => sum + rarity(term), note.learned ? 0 : Math.log(notes.length) + 1);

  const chosen: Note[] = [];
  let room = MOST_CHARACTERS;
  for (const { note } of candidates.reverse().sort((a, b) => scoreOf(b) - scoreOf(a))) {
    if (note.text.length > room) continue;
    chosen.push(note);
    room -= note.text.length;
  }
  return chosen;
}

/** Tells the model the notes that bear on a new task, less those that it has had. */
function recallNotes(task: Task, project: Project): void {
  const { recorder } = task;
  let notes: Note[];
  try {
    notes = memoryOf(project).notes();
  } catch (error) {
    return void task.notify(`Going on without this project's notes: ${messageOf(error)}`);
  }
  notes = notes.filter((note) => applies(note, project.root));
  if (!notes.length) return;
  const lines = chooseNotes(notes, task.state.text)
    .map(({ text, learned }) => `- ${text}${learned ? '' : ' (the user)'}`)
    .filter((line) => !recorder.history.hasPinned(line));
  if (lines.length) task.tell('notes', { notes: lines.join('\n') });
}

function filesNamedIn(text: string, root: string): string[] {
  const words = text.match(/[\w@.-]+(?:\/[\w@.-]*\w)+|[\w-]+\.\w+/g) ?? [];
  return [...new Set(words)].filter((word) => !word.includes('..') && existsSync(path.join(root, word)));
}

/** What the model asked to remember is believed once its task is verified. Failing at that fails nothing else. */
function keepNotes(task: Task, project: Project): void {
  const memory = memoryOf(project);
  const on = new Date().toISOString().slice(0, 10);
  try {
    for (const { text, replaces } of task.state.notes) {
      if (replaces) memory.remove((note) => note.learned !== undefined && note.text === replaces);
      if (text)
        memory.add({ text, learned: { run: task.recorder.state.run, on, files: filesNamedIn(text, project.root) } });
    }
  } catch (error) {
    task.notify(`This run's notes were not kept: ${messageOf(error)}`);
  }
}

/** The model hears the project's notes as a task starts. Its own are kept once the whole task is verified. */
export function projectNotes({ run, task, profile }: Parts<'run' | 'task' | 'profile'>): LoopHooks {
  const { project } = run.environment;
  return {
    beforeRequest() {
      if (!task.state.steps) recallNotes(task, project);
    },
    afterTask() {
      if (task.state.ending?.outcome === 'verified' && !profile.policy.isProvisional) keepNotes(task, project);
      return undefined;
    },
  };
}
