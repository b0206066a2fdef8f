// A task is one text file: the request, and then sections that each start with a line `-- name --`.
//
//   -- $check --          the command that runs the tests that the agent sees
//   -- $judge --          the command that decides whether the task is solved
//   -- <path> --          a file of the project
//   -- hidden: <path> --  a file that is added only for the judge
//   -- solution: <path> --  a file of a known solution
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';

function readTask(file) {
  const text = new TextDecoder().decode(readFileSync(file)).replaceAll('\r\n', '\n');
  const [request, ...parts] = text.split(/^-- (.+) --\n/m);
  const task = { name: path.basename(file, '.task'), request: request.trim(), files: {}, hidden: {}, solution: {} };
  for (let index = 0; index < parts.length; index += 2) {
    const [title, content] = [parts[index], parts[index + 1]];
    const [, group = 'files', name] = title.match(/^(?:(hidden|solution): )?(.+)$/);
    if (path.isAbsolute(name) || name.split('/').includes('..'))
      throw new Error(`${file}: ${name} leaves the project.`);
    if (name === '$check' || name === '$judge') task[name.slice(1)] = content.trim();
    else task[group][name] = content;
  }
  const lacking = ['request', 'check', 'judge'].find((key) => !task[key]);
  if (lacking) throw new Error(`${file} has no ${lacking}. bench/lib/task-file.js describes the format.`);
  return task;
}

export function readTasks(folder) {
  const files = readdirSync(folder).filter((name) => name.endsWith('.task'));
  if (!files.length) throw new Error(`${folder} holds no .task file.`);
  return files.sort().map((name) => readTask(path.join(folder, name)));
}
