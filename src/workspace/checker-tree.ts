import type { Sandbox } from '../sandbox/types.ts';
import { BUILD_CACHES, BYTECODE_FOLDER, DEPENDENCY_FOLDERS } from './limits.ts';
import { exactPattern, toText } from './names.ts';
import type { Tree } from './tree.ts';
import type { CheckerTree, Snapshot } from './types.ts';

const CACHES = [...DEPENDENCY_FOLDERS, ...BUILD_CACHES, '*.egg-info', '.pnp.*', '.yarn'];

export function checkerTreeOf(tree: Tree, sandbox: Sandbox, prepared: Snapshot): CheckerTree {
  const kept = [...CACHES];
  let isUntouched = true;

  async function checkout(commit: string): Promise<void> {
    const isReady = isUntouched && commit === prepared.commit;
    isUntouched = false;
    if (isReady) return;
    await tree.reset(commit);
    await tree.clean(['-x'], kept);
    tree.moveHead(commit);
  }

  async function keepExtras(): Promise<void> {
    const extras = await tree.status(/[?!]/, ['--ignored=matching']);
    kept.push(...extras.filter((name) => !name.includes(BYTECODE_FOLDER)).map((name) => toText(exactPattern(name))));
  }

  return { sandbox, checkout: (commit) => tree.use(() => checkout(commit)), keepExtras: () => tree.use(keepExtras) };
}
