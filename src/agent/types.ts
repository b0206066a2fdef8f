import type { Decision } from '../policy/types.ts';

export type Approval = { granted: true; always: boolean } | { granted: false; message?: string };

/** Whoever answers questions. An unattended run has none. Both calls reject when `signal` aborts. */
export interface Person {
  /** `diff` shows the changed expectations, where the grant is `test-changes`. */
  approve(request: Decision & { diff?: string }, signal: AbortSignal): Promise<Approval>;
  answer(question: string, options: string[], signal: AbortSignal): Promise<string>;
}
