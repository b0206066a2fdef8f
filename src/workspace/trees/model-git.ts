// The model's `.git`, which starts as the user's state and which commands may do anything to. So Belay never runs git
// with its settings or hooks: it reads its refs as text, and its index and objects with a confined git of its own.
import path from 'node:path';
import type { LeftBehind } from '../../core/events.ts';
import type { Redactor } from '../../secrets/redactor.ts';
import { readTextIfPresent } from '../../store/files.ts';
import { look, walk } from '../disk.ts';
import { indexEntries } from '../git/entries.ts';
import type { Git } from '../git/git.ts';
import { coveredBy, joinRecords, type Name, toText } from '../git/names.ts';
import { emptyTreeId, rawGit } from '../git/store.ts';
import { commonDir } from '../project.ts';
import type { ScanWithSecrets } from '../snapshot/secret-files.ts';
import {
  filesAt,
  OPERATION_FILES,
  REF_KINDS,
  readOperation,
  readSettings,
  readStagedRows,
  type Settings,
  upstreamsIn,
} from '../state/read.ts';
import {
  type CheckoutState,
  headOf,
  INTENT_TO_ADD,
  indexRows,
  OBJECT_ID,
  stateWith,
  type Table,
} from '../state/state.ts';
import type { Project } from '../types.ts';
import type { Tree } from './tree.ts';

const WATCHED = ['HEAD', 'index', 'config', 'packed-refs', 'refs', 'logs/refs/stash', ...OPERATION_FILES];
/** What `git check-ref-format` refuses, and quotes. */
const BAD_REF = /[^!-~\x80-\uffff]|[~^:?*[\\"]|\.\.|@\{|\/[./]|[./]$|\.lock(\/|$)/;

/**
 * The user's clean filters do not run in the sandbox. This one knows what they have made of the files as they are, so
 * those count as unchanged. Other content passes, and gets the real filter at `apply`.
 */
const KNOWN_CLEAN =
  'file=$(mktemp); cat >"$file"; known="$(git rev-parse --git-common-dir)/cleaned/$(git hash-object --no-filters "$file")"; ' +
  'if [ -f "$known" ]; then git cat-file blob "$(cat "$known")"; else cat "$file"; fi; rm "$file"';

export interface ModelGitSource {
  project: Project;
  tree: Tree;
  run: string;
  scan(): Promise<ScanWithSecrets>;
  /** Those of the user's that the model gets. */
  settings(): Promise<Settings>;
  /** Set where commands see secrets, which they could commit. */
  redactor?: Redactor;
}

export class ModelGit {
  private readonly dir: string;
  private readonly git: Git;
  private stamp = '';
  /** Its config as Belay wrote it. */
  private shown?: string;

  constructor(private readonly source: ModelGitSource) {
    const { tree, project } = source;
    this.dir = path.join(tree.root, '.git');
    const place = [
      `GIT_INDEX_FILE=${this.dir}/index`,
      `GIT_OBJECT_DIRECTORY=${this.dir}/objects`,
      `GIT_ALTERNATE_OBJECT_DIRECTORIES=${JSON.stringify(project.objects)}`,
      'GIT_LITERAL_PATHSPECS=1',
    ];
    this.git = (args, options) => tree.run('env', [...place, 'git', ...args], options?.input);
  }

  /** `indexed` is the commit whose files Belay's own index holds, if that is known. */
  async show(state: CheckoutState, indexed?: string): Promise<void> {
    const { project, tree } = this.source;
    const [scan, shared] = await Promise.all([this.source.scan(), this.source.settings()]);
    const filters = await this.standInFilters(scan);
    const sparse: Settings = [
      ['core.sparsecheckout', 'true'],
      ['sparse.expectfilesoutsideofpatterns', 'true'],
    ];
    const settings = [...shared, ...filters.settings, ...(tree.unmanaged.size ? sparse : [])];
    const attributes = readTextIfPresent(path.join(commonDir(project), 'info/attributes')) ?? '';
    const draft = tree.draftGit({ state, settings, files: { 'info/attributes': attributes, ...filters.files } });

    // Belay's index knows each file's size and times, which spares the model's git reading them all.
    const git = rawGit(project, { workTree: draft, index: path.join(draft, 'index') });
    const head = headOf(state);
    if (head !== indexed) await git(['read-tree', '--reset', '-i', head ?? emptyTreeId(project)]);
    if (state.staged.size)
      await git(['update-index', '-z', '--index-info'], { input: indexRows(project, state.staged) });
    await this.flagUnseen(git, scan);
    tree.takeGit(draft);
    const intended = [...state.staged].flatMap(([name, rows]) =>
      rows === INTENT_TO_ADD && look(tree.root, name) ? name : [],
    );
    if (intended.length)
      await this.git(['add', '-Nf', '--pathspec-from-file=-', '--pathspec-file-nul'], { input: joinRecords(intended) });
    this.stamp = this.stampNow();
    this.shown = filesAt(this.dir, 'config')[0]?.[1];
  }

  get isShown(): boolean {
    return this.shown !== undefined;
  }

  /** Undefined if no command has touched it since it was last shown or read. It fails if git's files are damaged. */
  async read(): Promise<CheckoutState | undefined> {
    const stamp = this.stampNow();
    if (stamp === this.stamp) return undefined;
    if (!look(this.source.tree.root, '.git/objects/info/alternates')) throw new DamagedGit();
    const refs = this.readRefs();
    const log = filesAt(this.dir, 'logs/refs/stash').flatMap(([, text]) => [
      ...text.matchAll(/^\w+ (\w+) .*?\t(.*)$/gm),
    ]);
    const stashes = log.flatMap(
      ([, id = '', message = '']): Settings => (OBJECT_ID.test(id) ? [[id, toText(message)]] : []),
    );
    const state = stateWith({ refs, stashes, operation: readOperation(this.dir) });
    state.staged = await readStagedRows(this.source.project, this.git, headOf(state));
    state.upstreams = upstreamsIn(await readSettings(this.git, '--no-includes', '--file', `${this.dir}/config`));
    this.stamp = stamp;
    return state;
  }

  /** Copies what `wanted` reach and `known` do not into the user's objects. False if that holds a secret. */
  async deliverObjects(wanted: string[], known: string[]): Promise<boolean> {
    const { project, redactor } = this.source;
    const input = Buffer.from([...wanted, ...known.map((id) => `^${id}`), ''].join('\n'));
    // Stored as they are, the objects can be searched, and need no packing that is at once undone.
    const plain = ['--compression=0', '--window=0', '--no-reuse-object', '--no-reuse-delta'];
    const pack = await this.git(['pack-objects', '--quiet', '--revs', '--local', '--stdout', ...plain], { input });
    if (redactor?.containsSecret(pack.toString())) return false;
    await rawGit(project)(['unpack-objects', '-q'], { input: pack });
    return true;
  }

  /** Settings and hooks can run programs, so none of the model's ever reaches the user. */
  leftBehind(): LeftBehind[] {
    const why = 'git’s settings and hooks are never delivered';
    const config = filesAt(this.dir, 'config')[0]?.[1] ?? '';
    const linesOf = (text = '') => text.split('\n').filter((row) => !/^\s*(\[|(remote|merge) = |$)/.test(row));
    const given = new Set(linesOf(this.shown));
    const hooks = filesAt(this.dir, 'hooks').flatMap(([name]) => (name.endsWith('.sample') ? [] : toText(name)));
    const changed = linesOf(config).some((row) => !given.has(row)) ? ['config'] : [];
    return [...changed, ...hooks].map((name) => ({ path: `.git/${name}`, why }));
  }

  private stampNow(): string {
    if (!look(this.source.tree.root, '.git')?.isDirectory()) return 'gone';
    const files = WATCHED.flatMap((name) => (look(this.dir, name) ? [...walk(this.dir, name)] : []));
    return files.map(([name, { ino, size, ctimeMs }]) => `${name} ${ino} ${size} ${ctimeMs}`).join('\n');
  }

  private readRefs(): Table {
    const packed = filesAt(this.dir, 'packed-refs').flatMap(([, text]) => [...text.matchAll(/^(\w+) (.*)$/gm)]);
    const loose = ['HEAD', ...REF_KINDS].flatMap((name) => filesAt(this.dir, name));
    const isName = (name: string) => REF_KINDS.some((kind) => name.startsWith(`${kind}/`)) && !BAD_REF.test(name);
    const refs: Table = new Map();
    for (const [bytes = '', text = ''] of [...packed.map(([, id, name]) => [name, id]), ...loose]) {
      const [name, value] = [toText(bytes), toText(text).trim()];
      const isLink = name === 'HEAD' ? value.startsWith('ref: refs/heads/') : value.startsWith('ref: ');
      if ((name === 'HEAD' || isName(name)) && (OBJECT_ID.test(value) || (isLink && isName(value.slice(5)))))
        refs.set(name, value);
    }
    if (!refs.has('HEAD')) throw new DamagedGit();
    return refs;
  }

  /** Git must not look at what the sandbox fills in, nor at edits that the user has told it to overlook. */
  private async flagUnseen(git: Git, { unwatched }: ScanWithSecrets): Promise<void> {
    const { unmanaged } = this.source.tree;
    if (!unmanaged.size && !unwatched.length) return;
    const index = await indexEntries(git, { isMergedOnly: true });
    const flag = async (option: string, names: Name[]) =>
      names.length && git(['update-index', option, '-z', '--stdin'], { input: joinRecords(names) });
    await flag(
      '--skip-worktree',
      [...index.keys()].filter((name) => coveredBy(unmanaged, name)),
    );
    await flag(
      '--assume-unchanged',
      unwatched.filter((name) => index.has(name)),
    );
  }

  private async standInFilters({ cleaned, entryOf }: ScanWithSecrets) {
    const raw = cleaned.names.length ? await indexEntries(this.source.tree.reader) : new Map();
    const files = cleaned.names.map((name) => [`cleaned/${raw.get(name)?.id}`, entryOf(name)?.id]);
    const settings = cleaned.filters.map((filter): Settings[number] => [`filter.${filter}.clean`, KNOWN_CLEAN]);
    return { files: Object.fromEntries(files), settings };
  }
}

export class DamagedGit extends Error {}
