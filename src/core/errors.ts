import { exitCodes, USAGE_EXIT_CODE } from './outcome.ts';

/** A failure that a person can act on. Its message names the cause and the remedy, and is shown without a stack. */
export abstract class BelayError extends Error {
  abstract readonly exitCode: number;
}

/** Wrong usage or settings. */
export class UsageError extends BelayError {
  readonly exitCode = USAGE_EXIT_CODE;
}

/** The model service or the machine failed. */
export class ServiceError extends BelayError {
  readonly exitCode = exitCodes.error;
}

/** Applying or undoing would overwrite the user's edits. Nothing was written. */
export class ConflictError extends BelayError {
  readonly exitCode = exitCodes.conflict;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

const FULL_DISK = /No space left on device|Disk quota exceeded|Out of diskspace/i;

/** An error as a person reads it. A full disk can fail any write, Node's or git's, so its remedy is added here. */
export function explained(error: unknown): string {
  const message = messageOf(error);
  if (!FULL_DISK.test(message) || message.includes('Make room')) return message;
  return `The disk is full. Make room and try again; \`belay clean\` removes old runs.\n${message}`;
}

/** The `code` of a system error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error ? String(error.code) : undefined;
}
