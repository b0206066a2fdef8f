const MEGABYTE = 1_000_000;

/** A larger file is never copied into git's objects, unless git already tracks it. */
export const HUGE_FILE_BYTES = 100 * MEGABYTE;

/** The most that Belay copies of files that git does not track: all of a plain folder's. */
const UNTRACKED_FILES = 50_000;
const UNTRACKED_BYTES = 2000 * MEGABYTE;
export const UNTRACKED_LIMIT = '50,000 files or 2 GB';

export function isOverLimit(files: number, bytes: number): boolean {
  return files > UNTRACKED_FILES || bytes > UNTRACKED_BYTES;
}

/** Installed dependencies. In a plain folder these count as ignored, and no secret of the user's is sought in them. */
export const DEPENDENCY_FOLDERS = ['node_modules', '.venv', 'venv', '.tox', '.nox', 'site-packages'];

/** What tools keep between builds and bring up to date by themselves. */
export const BUILD_CACHES = ['target', '.gradle', '.mypy_cache', '.ruff_cache', '.turbo', '.next', '_build'];

/** Python trusts these by a source's size and time alone, so each tree compiles its own. */
export const BYTECODE_FOLDER = '__pycache__';
