import { plural, revealed } from '../../core/text.ts';
import type { Approval, Approver } from '../../policy/types.ts';
import { parseDiff } from '../../report/diff.ts';
import { readSettings, userSettingsPath } from '../../store/settings/file.ts';
import { saveSetting } from '../../store/settings/load.ts';
import type { Settings } from '../../store/settings/schema.ts';
import type { App } from './app.ts';
import type { Option } from './dialog.ts';
import { diffLines, diffTitle } from './text/diff.ts';
import { markdownLines } from './text/markdown.ts';
import { hang, hardWrap, item, style } from './text/style.ts';
import { userLines } from './transcript.ts';

const UNCONFINED = 'unconfined';

type Request = Parameters<Approver['approve']>[0];

/** The action goes into the transcript whole, however long it is, with nothing hidden in it. */
function requestLines(request: Request, columns: number): string[] {
  const action = revealed(request.action).split('\n');
  const files = parseDiff(request.diff ?? '');
  return [
    '',
    `${style.yellow('?')} ${style.bold(`Your approval is needed${request.member ? ` for ${revealed(request.member)}` : ''}.`)}`,
    ...action.flatMap((line) => hardWrap(line, columns - 4)).map((row) => `  ${style.yellow('│')} ${row}`),
    ...files.flatMap((file) => hang('  ', [diffTitle(file), ...diffLines(file, columns - 2).lines])),
    ...item('  ', revealed(request.reason), columns),
    ...item('  ', style.bold(request.undoable ? 'This can be undone.' : 'This cannot be undone.'), columns),
  ];
}

function optionsFor({ grants }: Request): Option<Approval>[] {
  const always = `Yes, and always in this conversation: ${revealed(grants.join(', ')).replaceAll('\n', '\\n')}`;
  const no: Option<Approval> = { label: 'No', words: ['n', 'no'], value: { granted: false } };
  if (grants.includes(UNCONFINED)) {
    return [
      { label: 'Yes, for this conversation', words: ['y', 'yes'], value: { granted: true, always: false } },
      { label: 'Yes, and remember that on this machine', value: { granted: true, always: true } },
      no,
    ];
  }
  return [
    { label: 'Yes, once', words: ['y', 'yes'], value: { granted: true, always: false } },
    ...(grants.length ? [{ label: always, words: ['a', 'always'], value: { granted: true, always: true } }] : []),
    no,
  ];
}

function rememberUnconfined({ allow }: Settings): void {
  saveSetting('user', 'allow', [...(readSettings(userSettingsPath()).allow ?? []), UNCONFINED]);
  allow.push(UNCONFINED);
}

/** The user at the terminal. Backing out of a question calls `interrupt`. */
export function terminalApprover(app: App, interrupt: () => void, settings: () => Settings): Approver {
  function backOut(signal: AbortSignal): void {
    interrupt();
    signal.throwIfAborted();
  }

  return {
    async approve(request, signal) {
      const lines = requestLines(request, app.size.columns);
      const options = optionsFor(request);
      const isUnconfined = request.grants.includes(UNCONFINED);
      const isTall = lines.length + options.length + 5 > app.size.rows;
      app.print(lines);
      const answer = await app.ask({
        title: isTall ? `Allow it? It takes ${plural(lines.length, 'line')}: scroll up to read it all.` : 'Allow it?',
        options,
        // A stray Enter must not reach the real world.
        initial: request.permit.host || isUnconfined ? options.length - 1 : 0,
        placeholder: 'Or refuse, and tell the model what to do instead',
        textHint: 'Enter refuses, and sends this to the model',
        unprompted: true,
        signal,
      });
      if (answer && 'value' in answer) {
        if (isUnconfined && answer.value.granted && answer.value.always) rememberUnconfined(settings());
        return answer.value;
      }
      if (answer) app.print(userLines(answer.text, app.size.columns));
      else backOut(signal);
      return { granted: false, message: answer?.text };
    },

    async answer(question, options, signal) {
      const { columns } = app.size;
      app.print(['', ...hang(`${style.yellow('?')} `, markdownLines(question, columns - 2))]);
      const answer = await app.ask({
        title: 'The model needs your answer.',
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
