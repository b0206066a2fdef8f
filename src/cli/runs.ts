import { receiptOf } from '../agent/receipt.ts';
import { oneLine, plural } from '../core/text.ts';
import { lines } from '../report/lines.ts';
import { print, printJson } from '../report/print.ts';
import { isLive, listRuns } from '../store/runs.ts';
import type { Flags } from './flags.ts';
import { projectOf } from './project.ts';
import { loadRun, mainTask } from './stored.ts';

export async function runs(_: string[], flags: Flags): Promise<undefined> {
  const project = await projectOf(flags);
  const rows: string[][] = [];
  for (const id of listRuns(project.root)) {
    const run = loadRun(project, id);
    const task = mainTask(run);
    if (!task) continue;
    const receipt = receiptOf(id, task);
    if (flags.json) printJson(receipt);
    const outcome = !task.receipt && isLive(project.root, id) ? 'running' : receipt.outcome;
    const change = receipt.files.length ? `${plural(receipt.files.length, 'file')}, ${task.fate ?? 'not applied'}` : '';
    const started = new Date(run.startedAt).toLocaleString('sv-SE').slice(0, 16);
    rows.push([id, started, outcome, change, oneLine(task.text, 60)]);
  }
  if (flags.json) return;
  if (!rows.length) return void print(lines('plain', 'No runs here yet. Start one: belay run "<task>"'));

  const table = [['RUN', 'STARTED', 'OUTCOME', 'CHANGE', 'TASK'], ...rows];
  const widthOf = (column: number) => Math.max(...table.map((row) => row[column]?.length ?? 0));
  const widths = table[0]?.map((_, column) => widthOf(column)) ?? [];
  const aligned = (row: string[]) => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('  ');
  print(table.map((row, index) => ({ tone: index ? 'plain' : 'dim', text: aligned(row).trimEnd() })));
}
