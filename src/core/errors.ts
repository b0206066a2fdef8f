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

/** The `code` of a system error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error ? String(error.code) : undefined;
}
