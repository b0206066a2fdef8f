import pLimit, { type LimitFunction } from 'p-limit';
import { prompt } from '../core/prompts.ts';
import { decide } from '../policy/decide.ts';
import { isGranted, whyUnconfined } from '../policy/grants.ts';
import type { Action, Approval, ApprovalRequest, Decision, Permit, Rules } from '../policy/types.ts';
import { hasPlaceholder } from '../secrets/redactor.ts';
import { Refusal } from '../tools/tool.ts';
import type { Profile } from './profile.ts';
import type { Run } from './run.ts';
import { Stop, type Task } from './task.ts';

type Details = Pick<ApprovalRequest, 'callId' | 'diff'>;

const notRun = (message: string) => Object.assign(new Refusal(message), { summary: 'not run' });

/** Settles what a task may do: by rule, by asking the user, or, with nobody to ask, by refusing at once. */
export class Approvals {
  /** A team puts one question to the user at a time. */
  private readonly inTurn: LimitFunction;
  private confinement?: Promise<void>;

  constructor(
    private readonly task: Task,
    private readonly run: Pick<Run, 'environment' | 'options' | 'reached' | 'isConfined' | 'mayRunUnconfined'>,
    private readonly profile: Pick<Profile, 'isReadOnly' | 'withheld'>,
    private readonly member?: { name: string; lead: Approvals },
  ) {
    this.inTurn = member?.lead.inTurn ?? pLimit(1);
  }

  get rules(): Rules {
    const { allow, deny } = this.run.environment.settings;
    return {
      allow: [...allow, ...this.given],
      deny: [...deny, ...(this.profile.withheld ?? [])],
      confined: this.run.isConfined,
    };
  }

  /** The grants that the user has given for the rest of the run. */
  private get given(): string[] {
    return this.member?.lead.given ?? this.task.recorder.state.grants;
  }

  settle(decision: Decision, details: Details = {}): Promise<Approval> {
    if (decision.verdict !== 'ask') return this.settleNow(decision, details);
    const known = this.given.length;
    return this.inTurn(() => {
      // An "always" that another member got meanwhile answers this one too.
      const gained = this.given.slice(known);
      const isAnswered = decision.grants.length > 0 && decision.grants.every((grant) => gained.includes(grant));
      return this.settleNow(isAnswered ? { ...decision, verdict: 'allow' } : decision, details);
    });
  }

  /** For tools: the action's permit, or a `Refusal` that tells the model why not. */
  async authorize(action: Action, callId: string): Promise<Permit> {
    const { rules } = this;
    const mustBeUndoable = this.profile.isReadOnly && action.kind === 'command';
    const decision = await decide(action, mustBeUndoable ? { ...rules, allow: [] } : rules);
    const { permit, reason, grants } = decision;
    if (mustBeUndoable && !decision.undoable) throw new Refusal(prompt('refused-question'));

    const approval = await this.settle(decision, { callId });
    if (approval.granted) {
      this.run.reached.add(permit);
      return permit;
    }
    if (decision.verdict === 'ask' && this.run.options.approver) {
      throw notRun(prompt('refused-by-user', { message: approval.message ?? '' }));
    }
    if (!grants.length) throw new Refusal(prompt('refused-as-written', { reason }));
    if (decision.verdict === 'deny') throw new Refusal(prompt('refused-by-rule', { reason }));
    throw notRun(prompt('refused-unattended', { reason, grants: grants.join(', ') }));
  }

  /** Belay runs acceptance commands itself, where nobody is asked, and from the journal, which holds no secret. */
  async assertAcceptable(commands: string[]): Promise<void> {
    for (const command of commands) {
      if (hasPlaceholder(this.task.recorder.redactor.redact(command)))
        throw new Refusal(prompt('refused-secret-command'));
      const { verdict, reason } = await decide({ kind: 'command', command, needs: [] }, this.rules);
      if (verdict !== 'allow') throw new Refusal(prompt('refused-acceptance', { command, reason }));
    }
  }

  /** Without confinement, even a check runs the model's code with all the user's rights. The user is asked once. */
  ensureConfinement(): Promise<void> {
    this.confinement ??= this.member?.lead.ensureConfinement() ?? this.askToRunUnconfined();
    return this.confinement;
  }

  private async askToRunUnconfined(): Promise<void> {
    const { environment, isConfined, mayRunUnconfined } = this.run;
    const { settings, confinement } = environment;
    // Unconfined, a question gets no shell, so it runs nothing.
    if (isConfined || mayRunUnconfined || this.profile.isReadOnly || isGranted('unconfined', this.rules)) return;

    this.task.signal.throwIfAborted();
    const reason = whyUnconfined(confinement);
    const approval = await this.settle({
      verdict: settings.deny.includes('unconfined') ? 'deny' : 'ask',
      action: 'Run commands without confinement',
      reason,
      grants: ['unconfined'],
      undoable: false,
      permit: { network: true, ports: [], secrets: true, host: false },
    });
    if (!approval.granted) throw new Stop('blocked', `${reason} Or go on without it: --allow unconfined.`);
    this.run.mayRunUnconfined = true;
  }

  private async settleNow(decision: Decision, details: Details): Promise<Approval> {
    const { task } = this;
    const { verdict, action, reason, grants } = decision;
    const member = this.member?.name;
    const approver = verdict === 'ask' ? this.run.options.approver : undefined;
    if (approver) task.signal.throwIfAborted();
    const answer = await approver?.approve({ ...decision, ...details, member }, task.signal);
    const approval = answer ?? { granted: verdict === 'allow' };

    const { granted } = approval;
    const { callId } = details;
    const by = verdict === 'ask' ? (approver ? 'user' : 'nobody') : 'rule';
    const always = (granted && approval.always && grants.length > 0) || undefined;
    if (verdict === 'allow' && !grants.length) task.record({ type: 'decision', action, reason });
    else
      for (const [at, grant] of (grants.length ? grants : [action]).entries()) {
        const further = at > 0 || undefined;
        task.record({ type: 'approval', grant, granted, by, always, further, member, callId, action, reason });
      }
    return approval;
  }
}
