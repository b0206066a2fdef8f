import { statSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import path from 'node:path';
import type { Confinement, Sandbox } from '../sandbox/types.ts';
import type { Secrets } from '../secrets/secrets.ts';
import type { SandboxSettings } from '../store/settings/schema.ts';
import { generatedKind } from './generated.ts';
import { isSame } from './git/entries.ts';
import { userGit } from './git/git.ts';
import { openHistory } from './git/history.ts';
import { type Name, toText } from './git/names.ts';
import { retryIfPruned, setRef } from './git/refs.ts';
import { adoptRun, commitTree } from './git/store.ts';
import { rememberSecretNames } from './snapshot/drift.ts';
import { outerExcludes, providedIn } from './snapshot/scan.ts';
import { maskingCopies, type ScanWithSecrets, scanWithSecrets } from './snapshot/secret-files.ts';
import { takeSnapshot, useAsSnapshot } from './snapshot/snapshot.ts';
import { listRefs, readSettings, readState, type Settings } from './state/read.ts';
import { withoutSecrets } from './state/withhold.ts';
import { emptyTrash, snapshotIndex, type TreeRole, takeSlot, takeTemporarySlot } from './trees/pool.ts';
import type { Tree } from './trees/tree.ts';
import type { CheckerTree, CheckoutState, ModelTree, Project, Snapshot, Table, Workspace } from './types.ts';

export interface WorkspaceOptions {
  /** Without a run, no ref is kept. */
  run?: string;
  /** Stands in for the user's files as the snapshot. */
  base?(): Promise<Snapshot>;
  /** Its trees are removed when it closes, and not kept for the next run. */
  isTemporary?: boolean;
  confinement: Confinement;
  sandbox: SandboxSettings;
  withheld: string[];
  secrets: Secrets;
  /** Every command has the `secrets` grant. */
  grantsSecrets?: boolean;
}

interface OpenTree {
  tree: Tree;
  sandbox: Sandbox;
  prepared: Snapshot;
  layout: string;
}

/** What a sandbox is given as it starts, and cannot be given later. Tools' caches and output do not count. */
function layoutOf({ root }: Project, { provided, secrets, unmanaged }: ScanWithSecrets): string {
  const changedAt = (entry: string) => statSync(path.join(root, entry), { throwIfNoEntry: false })?.mtimeMs;
  const given = provided.flatMap((entry) => {
    const kind = generatedKind(entry);
    return kind === 'cache' ? [] : [[entry, kind !== 'build' && changedAt(entry)]];
  });
  return JSON.stringify([given, secrets.toSorted(), [...unmanaged]]);
}

export async function openWorkspace(project: Project, options: WorkspaceOptions): Promise<Workspace> {
  const { run, confinement, withheld, secrets, grantsSecrets } = options;
  const history = await openHistory(project);
  if (run) await adoptRun(project, run);
  const slot = options.isTemporary ? takeTemporarySlot(project) : takeSlot(project);
  const opened = new Map<TreeRole, Promise<OpenTree>>();
  let scan: Promise<ScanWithSecrets> | undefined;
  let latest: Promise<Snapshot> | undefined;
  let gitSettings: Promise<[excludes: Name[], refs: Table]> | undefined;
  let settings: Promise<Settings> = Promise.resolve([]);
  let state: CheckoutState | undefined;
  let model: Promise<ModelTree> | undefined;
  let checker: Promise<CheckerTree> | undefined;

  function lastScan(): Promise<ScanWithSecrets> {
    scan ??= scanWithSecrets(project, secrets, grantsSecrets);
    return scan;
  }

  async function secretFiles(): Promise<string[]> {
    const { secrets: hidden, shown, masked } = await lastScan();
    return [...hidden, ...[...shown, ...masked].map(toText)];
  }

  function readGitSettings() {
    gitSettings ??= Promise.all([outerExcludes(project), listRefs(project)]);
    return gitSettings;
  }

  async function keepRef(name: string, commit: string): Promise<void> {
    if (run) await setRef(project, `refs/belay/${run}/${name}`, commit);
  }

  async function snapshotNow(): Promise<Snapshot> {
    if (!scan || !options.base) scan = scanWithSecrets(project, secrets, grantsSecrets);
    const taking = options.base
      ? useAsSnapshot(project, slot, scan, options.base())
      : takeSnapshot(project, slot, scan);
    const hasState = run && !options.base;
    if (hasState && project.isGit) settings = readSettings(userGit(project.root));
    // A tree is about to need the settings.
    const [taken, whole] = await Promise.all([taking, hasState && readState(project, settings), readGitSettings()]);
    history.note(taken);
    state = whole ? await withoutSecrets(project, secrets, whole) : undefined;
    await dropOutdatedModelTree();
    rememberSecretNames(project, await secretFiles());
    await keepRef(`snapshots/${taken.commit}`, taken.commit);
    return taken;
  }

  async function dropOutdatedModelTree(): Promise<void> {
    const opening = opened.get('model');
    const current = await opening?.catch(() => undefined);
    if (!opening || !current || current.layout === layoutOf(project, await lastScan())) return;
    opened.delete('model');
    model = undefined;
    await closeTree(opening);
  }

  function snapshot(): Promise<Snapshot> {
    const take = () =>
      retryIfPruned(snapshotNow, () => rm(path.dirname(snapshotIndex(slot.dir)), { recursive: true, force: true }));
    latest = latest ? latest.then(take, take) : take();
    return latest;
  }

  async function makeTree(role: TreeRole): Promise<OpenTree> {
    // Many commands need no tree, and the others load this code while git works.
    const [prepared, [excludes, refs], { Tree }, { openSandbox }] = await Promise.all([
      latest ?? snapshot(),
      readGitSettings(),
      import('./trees/tree.ts'),
      import('../sandbox/sandbox.ts'),
    ]);
    const sandbox = { confinement, withheld, settings: options.sandbox };
    const scanned = await lastScan();
    const layout = layoutOf(project, scanned);
    const tree = new Tree({ project, slot, scan: scanned, excludes, refs, sandbox }, role);
    await tree.prepare(prepared.commit);
    return { tree, prepared, layout, sandbox: await openSandbox(tree.spec) };
  }

  function openTree(role: TreeRole): Promise<OpenTree> {
    const opening = makeTree(role);
    opened.set(role, opening);
    return opening;
  }

  async function closeTree(opening: Promise<OpenTree>): Promise<void> {
    const { tree, sandbox } = await opening;
    await sandbox.close();
    await tree.retire();
  }

  return {
    history,
    snapshot,
    state: async () => state,

    async keep(name, tree, parent) {
      const kept = await commitTree(project, tree, `Belay run ${run}: ${name}`, parent);
      history.note(kept);
      await keepRef(name, kept.commit);
      return kept;
    },

    secretFiles,

    async hiddenEdits() {
      const { masked, unmanagedEntries, entryOf } = await lastScan();
      return masked.filter((name) => entryOf(name) && isSame(unmanagedEntries.get(name), entryOf(name))).map(toText);
    },

    provided: async () => providedIn(project, await lastScan()),

    modelTree() {
      model ??= openTree('model').then(async ({ tree, sandbox, prepared }) => {
        const [{ modelTreeOf }, { sharedSettings }] = await Promise.all([
          import('./trees/model-tree.ts'),
          import('./trees/private-git.ts'),
        ]);
        const { shown, secrets: hidden } = await lastScan();
        const showsSecrets = shown.length > 0 || (grantsSecrets && hidden.length > 0);
        const source = {
          project,
          tree,
          run: run ?? '',
          scan: lastScan,
          settings: async () => sharedSettings(await settings, secrets.redactor),
          redactor: showsSecrets ? secrets.redactor : undefined,
        };
        const plain = modelTreeOf(source, sandbox, prepared);
        return showsSecrets ? maskingCopies(plain, tree, sandbox, secrets) : plain;
      });
      return model;
    },

    checkerTree() {
      checker ??= openTree('checker').then(async ({ tree, sandbox, prepared }) =>
        (await import('./trees/checker-tree.ts')).checkerTreeOf(tree, sandbox, prepared),
      );
      return checker;
    },

    async dropCheckerTree() {
      const opening = opened.get('checker');
      opened.delete('checker');
      checker = undefined;
      if (opening) await closeTree(opening);
      emptyTrash(project);
    },

    async close() {
      // A tree that failed to open has told its caller. Here it must only have stopped.
      await Promise.allSettled([latest]);
      const closing = [...opened.values()].map(closeTree);
      opened.clear();
      await Promise.allSettled(closing);
      slot.release();
      emptyTrash(project);
    },
  };
}
