// Belay as a library. It prints nothing, and changes no state of the process.
import type { SessionOptions } from './app/options.ts';
import { type Session as FullSession, createSession as open } from './app/session.ts';

export type { Undone } from './app/deliver.ts';
export type { SessionOptions, VerifyOptions } from './app/options.ts';
export { verify } from './app/verify.ts';
export { BelayError, ConflictError, ServiceError, UsageError } from './core/errors.ts';
export type { CheckReport, LiveEvent, Receipt, RunEvent } from './core/events.ts';
export type { Outcome } from './core/outcome.ts';
export type { Approval, ApprovalRequest, Approver } from './policy/types.ts';

export type Session = Pick<
  FullSession,
  | ('id' | 'notices' | 'events' | 'subscribe')
  | ('runTask' | 'ask' | 'fix' | 'review' | 'resume' | 'steer' | 'interrupt')
  | ('patch' | 'apply' | 'commit' | 'undo' | 'discard' | 'close')
>;

export function createSession(options?: SessionOptions): Promise<Session> {
  return open(options);
}
