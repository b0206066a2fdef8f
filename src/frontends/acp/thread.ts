// One conversation in an editor. A turn is a task or a command, and ends with the receipt and the offer to apply.
import { realpathSync } from 'node:fs';
import path from 'node:path';
import type * as acp from '@agentclientprotocol/sdk';
import pLimit from 'p-limit';
import { pendingTask } from '../../agent/state/state.ts';
import { whyNotAtOnce } from '../../app/deliver.ts';
import type { Session } from '../../app/session.ts';
import { BelayError, explained, ServiceError, UsageError } from '../../core/errors.ts';
import type { Receipt } from '../../core/events.ts';
import { NEEDS_ANSWER } from '../../core/outcome.ts';
import { listSome } from '../../core/text.ts';
import type { Model } from '../../model/types.ts';
import { describeOutcome, markedFiles } from '../../report/receipt.ts';
import { availableCommands, commandIn } from './commands.ts';
import { changeOf, codeContent, type Message, messageOf, textContent } from './content.ts';
import type { Editor } from './editor.ts';
import { Updates } from './updates.ts';

const MODES = [
  { id: 'code', name: 'Code', description: 'Makes a change in a copy, proves it, and offers it' },
  { id: 'plan', name: 'Plan', description: 'Says how it would do a task, and changes nothing' },
  { id: 'ask', name: 'Ask', description: 'Answers questions, and changes nothing' },
] as const satisfies acp.SessionMode[];

type Mode = (typeof MODES)[number]['id'];

/** The project's root as the editor spells it, so that it knows the files for its own. */
function rootAsSpelled(cwd: string, root: string, subfolder: string): string {
  const spelled = path.resolve(cwd, path.relative(subfolder, '.'));
  return realpathSync(spelled) === root ? spelled : root;
}

function stopReasonOf({ outcome, reason }: Receipt): acp.StopReason {
  if (outcome !== 'budget') return 'end_turn';
  return /token/i.test(reason) ? 'max_tokens' : 'max_turn_requests';
}

export class Thread {
  private readonly updates: Updates;
  private mode: Mode = 'code';
  private model?: Model;
  private readonly inTurn = pLimit(1);
  /** Aborting it cancels the running turn and those that wait. */
  private turns = new AbortController();

  constructor(
    private readonly session: Session,
    private readonly editor: Editor,
    cwd: string,
  ) {
    const { root, subfolder } = session.environment.project;
    editor.sessionId = session.id;
    editor.root = rootAsSpelled(cwd, root, subfolder);
    this.updates = new Updates(editor);
    session.subscribe((event) => {
      this.updates.show(event);
      if (event.type === 'reply') this.showUsage();
    });
  }

  get id(): string {
    return this.session.id;
  }

  get modes(): acp.SessionModeState {
    return { currentModeId: this.mode, availableModes: [...MODES] };
  }

  setMode(id: string): void {
    const mode = MODES.find((each) => each.id === id);
    if (!mode) throw new UsageError(`There is no mode "${id}". There are: ${MODES.map((each) => each.id).join(', ')}.`);
    this.mode = mode.id;
  }

  introduce(): void {
    const { extensions } = this.session.environment;
    this.editor.send({ sessionUpdate: 'available_commands_update', availableCommands: availableCommands(extensions) });
  }

  /** Sends all that the run has stored. */
  async replay(): Promise<void> {
    for (const event of this.session.events) {
      this.updates.replay(event);
      await this.editor.sent;
    }
    this.updates.endOpenCalls();
    if (pendingTask(this.session.state)) this.updates.note('The change is not applied yet: /diff, /apply or /discard.');
  }

  /** `withdrawn` aborts when the editor takes its request back. */
  prompt(blocks: acp.ContentBlock[], withdrawn: AbortSignal): Promise<acp.StopReason> {
    const signal = AbortSignal.any([this.turns.signal, withdrawn]);
    return this.inTurn(async () => {
      if (signal.aborted) return 'cancelled';
      const interrupt = () => this.session.interrupt();
      signal.addEventListener('abort', interrupt);
      try {
        const reason = await this.takeTurn(blocks, signal);
        return signal.aborted ? 'cancelled' : reason;
      } catch (error) {
        if (signal.aborted) return 'cancelled';
        throw error;
      } finally {
        signal.removeEventListener('abort', interrupt);
      }
    });
  }

  cancel(): void {
    this.turns.abort();
    this.turns = new AbortController();
  }

  async close(): Promise<void> {
    this.cancel();
    await this.inTurn(() => this.session.close());
  }

  /** Gives the model a task, in the way that the mode says. */
  private async start({ text, context, images }: Message, signal: AbortSignal, mode = this.mode): Promise<Receipt> {
    const { session } = this;
    if (!text && !images.length) throw new UsageError('Say what you want.');
    await this.ensureModel(signal);
    session.environment.images.push(...images);
    const method = ({ code: 'runTask', plan: 'plan', ask: 'ask' } as const)[mode];
    return session[method](text, context);
  }

  /** With no model set up, the user hears what to set, and no task is stored. */
  private async ensureModel(signal: AbortSignal): Promise<void> {
    this.model ??= await this.session.environment.openModel();
    this.session.setModel(this.model);
    signal.throwIfAborted();
  }

  private async takeTurn(blocks: acp.ContentBlock[], signal: AbortSignal): Promise<acp.StopReason> {
    const { session, updates } = this;
    const message = messageOf(blocks, session.environment, this.editor.root);
    for (const note of [...session.notices.splice(0), ...message.notes]) updates.note(note);
    const command = commandIn(message.text);
    const receipt = await (command?.run({
      session,
      updates,
      message: { ...message, text: command.rest },
      start: (task, mode) => this.start(task, signal, mode),
      ensureModel: () => this.ensureModel(signal),
    }) ?? this.start(message, signal));
    if (!receipt) return 'end_turn';
    await this.offer(receipt, signal);
    // An editor offers to try again after an error.
    if (receipt.outcome === 'error') throw new ServiceError(receipt.reason);
    return stopReasonOf(receipt);
  }

  private async offer(receipt: Receipt, signal: AbortSignal): Promise<void> {
    const { session, updates } = this;
    const isCutShort = ['interrupted', 'error'].includes(receipt.outcome) || receipt.reason.startsWith(NEEDS_ANSWER);
    const task = pendingTask(session.state);
    if (isCutShort || task?.number !== receipt.task) return;
    const isVerified = receipt.outcome === 'verified';
    const warning = await whyNotAtOnce(session.environment, task);
    if (isVerified && !warning && session.environment.settings.autoApply) return session.apply();

    const options: acp.PermissionOption[] = [
      { optionId: 'apply', name: isVerified ? 'Apply' : 'Apply, though it is not proved', kind: 'allow_once' },
      { optionId: 'keep', name: 'Not now', kind: 'reject_once' },
    ];
    const patch = session.environment.secrets.redactor.redact(await session.patch());
    const { content, locations } = changeOf(patch, this.editor.root);
    const effects = receipt.effects?.summary ?? [];
    const entry = {
      title: `Apply ${listSome([...markedFiles(receipt), ...effects], 3)}: ${describeOutcome(receipt)}`,
      kind: 'edit' as const,
      content: [
        ...(warning ? [textContent(warning)] : []),
        ...(effects.length ? [codeContent(effects.join('\n'))] : []),
        ...content,
      ],
      locations,
    };
    const { choice, end } = await this.editor.ask(entry, isVerified ? options : options.toReversed(), signal);
    try {
      // The question has named any pushed commits that it rewrites.
      if (choice === 'apply') await session.apply({ rewritePushed: true });
      else updates.note('The change is kept, and the next task builds on it. /apply takes it, and /discard drops it.');
    } catch (error) {
      if (!(error instanceof BelayError)) throw error;
      updates.note(explained(error));
    } finally {
      end(!pendingTask(session.state));
    }
  }

  private showUsage(): void {
    const { contextTokens: used, usage } = this.session.state;
    const size = this.model?.contextWindow;
    const cost = usage.cost === null ? undefined : { amount: usage.cost, currency: 'USD' };
    if (size) this.editor.send({ sessionUpdate: 'usage_update', used, size, cost });
  }
}
