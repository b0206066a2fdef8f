// Draws docs/belay.svg: the built Belay in a terminal emulator, working on the demo's project with scripted replies.
import { execFileSync } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { scriptedServer } from '../test/support/scripted-server.js';
import { startInTerminal } from '../test/support/terminal.js';

const COLUMNS = 104;
const CELL = { width: 8.4, height: 18 };
const MARGIN = 20;
const [INK, PAPER] = ['#d7dae0', '#1b1e24'];
const PALETTE = [PAPER, '#f0767e', '#8fd18a', '#e8c877', '#70b0f0', '#cb8fe8', '#62c6d2', INK];

const inRepository = (file) => fileURLToPath(new URL(`../${file}`, import.meta.url));
const escaped = (text) => text.replace(/[&<>]/g, (character) => `&#${character.charCodeAt(0)};`);

function attributesOf(cell) {
  const fill = cell.isFgPalette() ? ` fill="${PALETTE[cell.getFgColor()]}"` : '';
  return `${fill}${cell.isBold() ? ' font-weight="bold"' : ''}${cell.isDim() ? ' opacity=".6"' : ''}`;
}

/** Each word is placed at its own column and stretched to its cells, so the picture holds in any monospaced font. */
function textOf(line, row) {
  const words = [];
  for (let column = 0; column < COLUMNS; column++) {
    const cell = line.getCell(column);
    const last = words.at(-1);
    const [text, attributes] = [cell.getChars().trim(), attributesOf(cell)];
    if (!text) continue;
    if (last?.attributes === attributes && last.column + last.text.length === column) last.text += text;
    else words.push({ column, text, attributes });
  }
  const across = (cells) => +(cells * CELL.width).toFixed(1);
  return words
    .map(({ column, text, attributes }) => {
      const place = `x="${across(column)}" y="${(row + 0.75) * CELL.height}" textLength="${across(text.length)}"`;
      return `<text ${place}${attributes}>${escaped(text)}</text>`;
    })
    .join('');
}

function svgOf({ buffer: { active } }) {
  const rows = active.baseY + active.cursorY + 1;
  const [width, height] = [Math.ceil(COLUMNS * CELL.width), rows * CELL.height].map((size) => size + 2 * MARGIN);
  const font = 'font-family="ui-monospace,Menlo,Consolas,DejaVu Sans Mono,monospace" font-size="14"';
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}">
<title>With scripted replies, Belay catches a wrong edit, proves the next one, and offers to apply it</title>
<rect width="${width}" height="${height}" rx="8" fill="${PAPER}"/>
<g transform="translate(${MARGIN} ${MARGIN})" fill="${INK}" ${font}>
${Array.from({ length: rows }, (_, row) => textOf(active.getLine(row), row)).join('\n')}
</g>
</svg>
`;
}

/** The demo's reply, with its words and its calls. */
function served({ text, calls }) {
  return (_, response) => {
    const toolCalls = calls.map(({ name, args }, index) => ({
      index,
      function: { name, arguments: JSON.stringify(args) },
    }));
    const chunk = { choices: [{ delta: { content: text, tool_calls: toolCalls }, finish_reason: 'tool_calls' }] };
    response
      .writeHead(200, { 'content-type': 'text/event-stream' })
      .end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
  };
}

const { task, replies } = JSON.parse(readFileSync(inRepository('demo/script.json'), 'utf8'));
const home = realpathSync(mkdtempSync(path.join(tmpdir(), 'belay-picture-')));
const cwd = path.join(home, 'bill');
const server = await scriptedServer(replies.map(served));
const env = { PATH: process.env.PATH, HOME: home, BELAY_MODEL: 'scripted-replies', OPENAI_BASE_URL: server.url };
cpSync(inRepository('demo/project'), cwd, { recursive: true });
execFileSync('git', ['init', '--quiet'], { cwd, env });

const args = [inRepository('bin/belay.js'), task, '--allow', 'unconfined'];
const terminal = startInTerminal(process.execPath, args, { cwd, env, columns: COLUMNS, rows: 40 });
try {
  await terminal.until('❯ 1. Apply');
  writeFileSync(inRepository('docs/belay.svg'), svgOf(terminal.xterm));
} finally {
  terminal.kill('SIGTERM');
  await terminal.exit();
  server.close();
  execFileSync('sh', ['-c', 'chmod -R u+rwx "$0"; rm -rf "$0"', home], { stdio: 'ignore' });
}
