// A change as text and syntax trees, for the sources of evidence that read it.
import { isUtf8 } from 'node:buffer';
import pMap from 'p-map';
import { isSourceFile } from '../checks/coverage/source-files.ts';
import { FILES_AT_ONCE, readText } from '../checks/project-files.ts';
import { parseFilePatches } from '../core/patch.ts';
import { fromUtf16 } from '../core/utf16.ts';
import { type Language, languageOf } from '../syntax/languages.ts';
import type { Node } from '../syntax/parse.ts';
import type { History, Snapshot, Workspace } from '../workspace/types.ts';

/** A longer source file is generated or minified, and gets no syntax tree. */
const MOST_CHARACTERS_PARSED = 2_000_000;

/** A file on one side of a change. */
export class Version {
  /** A node keeps all the children that were ever asked for, so it is the tree that is kept, and not its root. */
  private parsed?: Promise<Node['tree'] | undefined>;

  constructor(
    readonly path: string,
    readonly text: string,
    /** The lines, counted from 1, that the other side lacks. */
    readonly changedLines: Set<number>,
  ) {}

  changedText(): string {
    return this.text
      .split('\n')
      .filter((_, index) => this.changedLines.has(index + 1))
      .join('\n');
  }

  /** Undefined for a language with no grammar, and for a huge file. */
  async tree(): Promise<Node | undefined> {
    if (!languageOf(this.path) || this.text.length > MOST_CHARACTERS_PARSED) return undefined;
    this.parsed ??= import('../syntax/parse.ts').then(async ({ parse }) => (await parse(this.path, this.text))?.tree);
    return (await this.parsed)?.rootNode;
  }
}

export interface ChangedFile {
  /** For a deleted file, the path that it had. */
  path: string;
  language?: Language;
  /** It is a test, or a helper, fixture or set-up file of one. Tests inside a source file do not make it one. */
  isTest: boolean;
  /** Undefined if it is new. A file that moved has its old path here. */
  before?: Version;
  /** Undefined if it is deleted. */
  after?: Version;
}

/** Git takes any file with a NUL for binary, and so all of UTF-16. A `.ts` may really be a video, though. */
async function textPatches(history: History, from: string, to: string) {
  const patchesOf = async (options?: { paths: string[]; asText: true }) =>
    parseFilePatches((await history.patch(from, to, { context: 0, ...options })).toString());
  const all = await patchesOf();
  const paths: string[] = [];
  for (const { path, oldPath = path, isBinary } of all) {
    const content = isBinary && isSourceFile(path) && (await history.readFile(to, path));
    if (content && isUtf8(fromUtf16(content))) paths.push(path, oldPath);
  }
  return [...all.filter(({ isBinary }) => !isBinary), ...(await patchesOf({ paths, asText: true }))];
}

/** The text files that differ between `base` and `final`. */
export async function readChangedFiles(
  history: History,
  { base, final }: Record<'base' | 'final', Snapshot>,
  isTest: (path: string) => boolean,
): Promise<ChangedFile[]> {
  return pMap(
    await textPatches(history, base.commit, final.commit),
    async ({ path, oldPath = path, status, hunks }) => {
      async function version(commit: string, file: string, kind: 'added' | 'removed') {
        const lines = hunks.flat().flatMap((line) => (line.kind === kind && line.number) || []);
        return new Version(file, (await readText(history, commit, file)) ?? '', new Set(lines));
      }
      const [before, after] = await Promise.all([
        status === 'added' ? undefined : version(base.commit, oldPath, 'removed'),
        status === 'deleted' ? undefined : version(final.commit, path, 'added'),
      ]);
      return { path, language: languageOf(path), isTest: isTest(path), before, after };
    },
    { concurrency: FILES_AT_ONCE },
  );
}

/** The files whose conflicts were resolved, as if they were new. */
export function readResolved(change: {
  workspace: Workspace;
  final: Snapshot;
  resolved: string[];
}): Promise<ChangedFile[]> {
  const { workspace, final, resolved } = change;
  return pMap(
    resolved,
    async (path) => {
      const after = new Version(path, (await readText(workspace.history, final.commit, path)) ?? '', new Set());
      return { path, language: languageOf(path), isTest: false, after };
    },
    { concurrency: FILES_AT_ONCE },
  );
}
