// The shell text that `belay hook install` writes.
import { shellQuote } from '../../core/text.ts';

const MARK = '# belay hook';

/** The hooks that git runs on a developer's machine often enough for a team to add one later. */
export const USUAL_HOOKS =
  'pre-commit prepare-commit-msg commit-msg post-commit pre-merge-commit pre-rebase post-checkout post-merge post-rewrite pre-push'.split(
    ' ',
  );

interface LauncherWords {
  /** The command that writes it. */
  writer: string;
  /** Shell text that follows "Belay is no longer at <path>". */
  ifGone: string;
  /** Variables that Belay gets, each followed by a space. */
  variables?: string;
}

const FOR_GIT: LauncherWords = {
  writer: 'belay hook install',
  ifGone: `. Run \\\`belay hook install\\\` again, or delete \${0%/*}/pre-commit to switch it off.`,
  variables: 'BELAY_LAUNCHER=$0 ',
};

/** This machine's Belay. A graphical git client or an editor starts hooks with a PATH that has neither node nor npm. */
export function launcherScript(launcher: string, { writer, ifGone, variables = '' } = FOR_GIT): string {
  return `#!/bin/sh
# Written by \`${writer}\`: starts Belay as it was found then.
node=${shellQuote(process.execPath)}
belay=${shellQuote(launcher)}
path=${shellQuote(process.env.PATH ?? '')}
if command -v node >/dev/null; then PATH=$PATH:$path; else PATH=$path:$PATH; fi
[ -x "$node" ] || node=node
[ -f "$belay" ] && ${variables}exec "$node" "$belay" "$@"
command -v belay >/dev/null && exec belay "$@"
echo "Belay is no longer at $belay${ifGone}" >&2
exit 1
`;
}

/** Its arguments are the hook that called it. That runs first, so that Belay judges what it may have staged. */
export function entryScript(apply: boolean): string {
  return `#!/bin/sh
# Written by \`belay hook install\`.
BELAY_HOOK=1 "$@" || exit
exec "$(cd "\${0%/*}" && pwd)/belay" fix --staged${apply ? ' --apply' : ''}
`;
}

/**
 * The lines that hand a hook over to the entry script, which calls it back. So it may \`exit\` or \`exec\` as it likes,
 * under its own name. They name no path of this machine, and can be committed.
 */
function handOver(self: string): string {
  return `belay_hook="$(git rev-parse --git-common-dir)/belay/pre-commit" ${MARK}: idle without \`belay hook install\`
if [ -x "$belay_hook" ] && [ -z "\${BELAY_HOOK-}" ]; then exec "$belay_hook" ${self}; fi ${MARK}
`;
}

export function isShellScript(text: string): boolean {
  return /^#!.*\b(ba|da|k|z)?sh\b.*\n/.test(text);
}

export function hasHandOver(text: string): boolean {
  return text.includes(MARK);
}

/** Husky's scripts need not be executable: it gives them to `sh -e`. */
export function withHandOver(text: string, isHusky: boolean): string {
  const shebang = /^#![^\n]*\n/.exec(text)?.[0] ?? '';
  return `${shebang}${handOver(isHusky ? 'sh -e "$0"' : '"$0"')}${text.slice(shebang.length)}`;
}

export function withoutHandOver(text: string): string {
  return text.replace(new RegExp(`^.*${MARK}[^\\n]*\\n`, 'gm'), '');
}

export const EMPTY_SCRIPT = '#!/bin/sh\n';

/** Runs a hook that lies elsewhere, if git would have. `word` is shell text. */
export function forwardingScript(word: string): string {
  return `${EMPTY_SCRIPT}hook=${word}\nif [ -x "$hook" ]; then exec "$hook" "$@"; fi\n`;
}
