import type { Approval, Person } from '../agent/types.ts';
import { plural, revealed } from '../core/text.ts';
import type { App } from './app.ts';
import type { Option } from './dialog.ts';
import { diffLines, diffTitle, parseDiff } from './text/diff.ts';
import { markdownLines } from './text/markdown.ts';
import { chop, hang, item, style } from './text/style.ts';
import { userLines } from './transcript.ts';

type Request = Parameters<Person['approve']>[0];

function consequenceOf({ permit, undoable }: Request): string {
  if (permit.host) return 'It runs in your real checkout, with your credentials, and cannot be undone.';
  return undoable ? 'It can be undone.' : 'A rollback cannot undo all that it does.';
}

/** The action goes into the transcript whole, however long it is, with nothing hidden in it. */
function requestLines(request: Request, columns: number): string[] {
  const action = revealed(request.action).split('\n');
  const files = parseDiff(request.diff ?? '');
  return [
    '',
    `${style.yellow('?')} ${style.bold('Approval needed')}`,
    ...action.flatMap((line) => chop(line, columns - 4)).map((row) => `  ${style.yellow('│')} ${row}`),
    ...files.flatMap((file) => hang('  ', [diffTitle(file), ...diffLines(file, columns - 2).lines])),
    ...item('  ', revealed(request.reason), columns),
    ...item('  ', style.bold(consequenceOf(request)), columns),
  ];
}

function optionsFor({ grants }: Request): Option<Approval>[] {
  const always = `Yes, and always for: ${revealed(grants.join(', ')).replaceAll('\n', '\\n')}`;
  return [
    { label: 'Yes, once', words: ['y', 'yes'], value: { granted: true, always: false } },
    ...(grants.length ? [{ label: always, words: ['a', 'always'], value: { granted: true, always: true } }] : []),
    { label: 'No', words: ['n', 'no'], value: { granted: false } },
  ];
}

/** The user at the terminal. Backing out of a question calls `interrupt`. */
export function terminalPerson(app: App, interrupt: () => void): Person {
  function backOut(signal: AbortSignal): void {
    interrupt();
    signal.throwIfAborted();
  }

  return {
    async approve(request, signal) {
      const lines = requestLines(request, app.size.columns);
      const options = optionsFor(request);
      const isTall = lines.length + options.length + 5 > app.size.rows;
      app.print(lines);
      const answer = await app.ask({
        title: isTall ? `Allow it? It takes ${plural(lines.length, 'line')}: scroll up to read it all.` : 'Allow it?',
        options,
        // A stray Enter must not reach the real world.
        initial: request.permit.host ? options.length - 1 : 0,
        placeholder: 'Or refuse, and tell the model what to do instead',
        unprompted: true,
        signal,
      });
      if (answer && 'value' in answer) return answer.value;
      if (answer) app.print(userLines(answer.text, app.size.columns));
      else backOut(signal);
      return { granted: false, message: answer?.text };
    },

    async answer(question, options, signal) {
      const { columns } = app.size;
      app.print(['', ...hang(`${style.yellow('?')} `, markdownLines(question, columns - 2))]);
      const answer = await app.ask({
        title: 'The model needs your answer',
        options: options.map((value) => ({ label: revealed(value), value })),
        placeholder: options.length ? 'Or type an answer of your own' : 'Type your answer',
        unprompted: true,
        signal,
      });
      if (!answer) backOut(signal);
      const text = answer && ('value' in answer ? answer.value : answer.text);
      app.print(userLines(text ?? '', columns));
      return text ?? '';
    },
  };
}
