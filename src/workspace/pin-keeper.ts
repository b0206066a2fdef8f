import { childrenOf, look } from './disk.ts';
import { coveredBy, type Name, toName } from './names.ts';
import { pinnedAs, placePins } from './pins.ts';
import type { Tree } from './tree.ts';

const REMOVE = ['rm', '-rf', '--'];
const COPY = 'for name; do mkdir -p "$(dirname "./$name")"; cp -RPp "$0/$name" "./$name"; done';

/** Gives a function that undoes what commands have done to pinned paths, where nothing stopped them, and names those. */
export function pinKeeper(tree: Tree): () => Promise<Name[]> {
  const { checkout, confinement, secretFiles } = tree.spec;
  const sparse = pinnedAs(tree.pins, 'sparse');
  const { unguarded } = placePins(tree.pins, confinement);
  let checkedAt = Date.now();

  function isTouched(name: Name): boolean {
    const stats = look(tree.root, name);
    return !stats || Math.floor(stats.ctimeMs) > checkedAt || childrenOf(tree.root, name).some(isTouched);
  }

  return async () => {
    const strays = sparse.filter((name) => look(tree.root, name));
    const edited = new Set(unguarded.filter((name) => isTouched(name) && look(checkout, name)));
    await tree.runOnEach(REMOVE, [...strays, ...edited]);
    await tree.runOnEach(['sh', '-c', COPY, checkout], [...edited], checkout);
    // A submodule's `.git` points into the user's repository.
    const hidden = [...Array.from(edited, (name) => `${name}/.git`), ...secretFiles.map(toName)];
    const copied = hidden.filter((name) => coveredBy(edited, name) && look(tree.root, name));
    await tree.runOnEach(REMOVE, copied);
    if (edited.size) checkedAt = Date.now();
    return [...strays, ...edited];
  };
}
