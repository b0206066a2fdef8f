import picomatch from 'picomatch';

/** Matches paths from the project's root as .gitignore does: a bare name at any depth, a folder with all it holds. */
export function pathMatcher(globs: readonly string[]): (path: string) => boolean {
  const patterns = globs.flatMap((glob) => {
    const trimmed = glob.replace(/\/+$/, '');
    const anchored = trimmed.includes('/') ? trimmed.replace(/^\.?\//, '') : `**/${trimmed}`;
    return trimmed === '.' ? ['**'] : [anchored, `${anchored}/**`];
  });
  const matches = picomatch(patterns, { dot: true });
  return (path) => matches(path);
}
