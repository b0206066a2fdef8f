// A terminal emulator, and a program running in one through a pty. Tests, benchmarks and the picture share them.
import { setTimeout as sleep } from 'node:timers/promises';
import pty from '@lydell/node-pty';
import unicode from '@xterm/addon-unicode11';
import headless from '@xterm/headless';

const PATIENCE_MS = 90_000;

export const keys = {
  enter: '\r',
  escape: '\x1b',
  tab: '\t',
  backspace: '\x7f',
  up: '\x1b[A',
  down: '\x1b[B',
  right: '\x1b[C',
  left: '\x1b[D',
  ctrl: (letter) => String.fromCharCode(letter.charCodeAt(0) - 96),
  paste: (text) => `\x1b[200~${text}\x1b[201~`,
};

export function emulator({ columns = 80, rows = 24, ...options } = {}) {
  const xterm = new headless.Terminal({ cols: columns, rows, scrollback: 20_000, allowProposedApi: true, ...options });
  xterm.loadAddon(new unicode.Unicode11Addon());
  xterm.unicode.activeVersion = '11';
  const linesFrom = (first) => {
    const buffer = xterm.buffer.active;
    const lines = Array.from({ length: buffer.length - first }, (_, row) => buffer.getLine(first + row));
    return lines
      .map((line) => line.translateToString(true).trimEnd())
      .join('\n')
      .trimEnd();
  };
  return {
    xterm,
    write: (data) => new Promise((resolve) => xterm.write(data, resolve)),
    /** What is in the window. */
    screen: () => linesFrom(xterm.buffer.active.baseY),
    /** The scrollback and the window. */
    text: () => linesFrom(0),
    cursor() {
      const { cursorX, cursorY, baseY } = xterm.buffer.active;
      const line = xterm.buffer.active.getLine(baseY + cursorY);
      return { column: cursorX, line: line.translateToString(true).trimEnd(), on: line.getCell(cursorX).getChars() };
    },
  };
}

export function startInTerminal(program, args, { cwd, env, columns = 80, rows = 24 }) {
  const view = emulator({ columns, rows });
  const child = pty.spawn(program, args, { cwd, env, cols: columns, rows, name: 'xterm-256color' });
  const terminal = {
    ...view,
    pid: child.pid,
    /** Every byte that the program wrote. */
    raw: '',
    exitCode: undefined,
    type: (text) => child.write(text),
    onOutput: (listener) => child.onData(listener),
    kill: (signal) => terminal.exitCode === undefined && child.kill(signal),
    resize(newColumns, newRows) {
      view.xterm.resize(newColumns, newRows);
      child.resize(newColumns, newRows);
    },
    /** Waits for a condition, or for text or a pattern to be in the window. */
    async until(wanted) {
      const holds =
        typeof wanted === 'function' ? wanted : () => wanted.test?.(view.screen()) ?? view.screen().includes(wanted);
      for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(20)) {
        const hasEnded = terminal.exitCode !== undefined;
        await view.write('');
        if (!view.xterm.modes.synchronizedOutputMode && holds()) return;
        if (hasEnded || Date.now() > deadline)
          throw new Error(`Waited in vain for ${wanted}:\n${view.text().slice(-4000)}`);
      }
    },
    enter: (line) => child.write(`${line}\r`),
    async exit() {
      await terminal.until(() => terminal.exitCode !== undefined);
      return terminal.exitCode;
    },
  };
  child.onData((data) => {
    terminal.raw += data;
    view.xterm.write(data);
  });
  child.onExit(({ exitCode, signal }) => {
    terminal.exitCode = signal ? 128 + signal : exitCode;
  });
  // The emulator answers queries, as a real terminal does.
  view.xterm.onData((answer) => child.write(answer));
  return terminal;
}
