import { existsSync, lstatSync, mkdirSync } from 'node:fs';
import { rmdir } from 'node:fs/promises';
import path from 'node:path';
import { type Mount, readable, writable } from './bubblewrap.ts';
import { isLargerThan } from './copy.ts';
import { mountOverlays, type Overlay, type Overlays } from './overlays.ts';
import { realPathOf } from './paths.ts';
import { copyEntry, hiddenIn, makeRoom } from './provide.ts';
import type { Toolchains } from './toolchains.ts';
import type { SandboxSpec } from './types.ts';

/** A mount point cannot be removed or renamed, so whatever is this small is copied. */
const QUICK_TO_COPY = { entries: 1000, bytes: 32 * 1024 ** 2 };
/** Builds often begin by removing these, which makes a slower copy worth it. */
const BUILD_OUTPUT = /^(dist|build|out|lib|coverage|target)$/;
const BUILD_OUTPUT_TO_COPY = { entries: 10_000, bytes: 256 * 1024 ** 2 };
/** Past this, what cannot be overlaid is read-only. */
const WORTH_COPYING = { entries: Number.POSITIVE_INFINITY, bytes: 2 * 1024 ** 3 };
/** Each mount slows the next. More read-only paths than this, such as scattered LFS files, are copied. */
export const MOST_MOUNTS = 200;

/** Something of the user's that commands get a private view of. */
interface Need {
  overlay?: Overlay;
  mounts(isOverlaid: boolean): Promise<Mount[]>;
}

interface Provision {
  overlays: Overlays;
  mounts: Mount[];
  /** The folders in the tree that are mount points, as commands see them. */
  mountPoints: string[];
}

function checkoutNeed(spec: SandboxSpec, entry: string, aside: string): Need {
  const source = path.join(spec.checkout, entry);
  const without = hiddenIn(spec, entry);
  const canBind = without.length === 0;
  const stats = lstatSync(source);
  const isReadOnly = spec.readOnly.includes(entry) && spec.readOnly.length <= MOST_MOUNTS && !stats.isSymbolicLink();
  if (isReadOnly && canBind) return { mounts: async () => [readable(source)] };

  // A command could swap a path in the tree for a symlink, so nothing is ever bound from there.
  const place = isReadOnly ? aside : path.join(spec.tree, entry);
  const isLarge = isLargerThan(source, BUILD_OUTPUT.test(path.basename(entry)) ? BUILD_OUTPUT_TO_COPY : QUICK_TO_COPY);
  const overlay = isLarge && stats.isDirectory() ? { source, mountPoint: place, without } : undefined;

  async function mounts(isOverlaid: boolean): Promise<Mount[]> {
    if (!isOverlaid) {
      if (isLarge && canBind && isLargerThan(source, WORTH_COPYING)) return [readable(source)];
      if (overlay) await rmdir(place);
      await copyEntry(spec, entry, place, spec.checkout);
    }
    return isReadOnly ? [readable(place, source)] : [];
  }
  return { overlay, mounts };
}

function toolchainNeed(folder: string, aside: string, isCache: boolean): Need {
  const source = realPathOf(folder) ?? folder;
  const places = [...new Set([folder, source])];
  return {
    overlay: existsSync(source) ? { source, mountPoint: aside, without: [] } : undefined,
    async mounts(isOverlaid) {
      mkdirSync(aside, { recursive: true });
      return places.map((at) => (isOverlaid || isCache ? writable(aside, at) : readable(source, at)));
    },
  };
}

/** Gives commands their own view of the checkout's ignored files, and of toolchains and caches. */
export async function provide(spec: SandboxSpec, { installed, caches }: Toolchains): Promise<Provision> {
  const views = path.join(spec.stateDir, 'views');
  mkdirSync(views, { recursive: true });
  let count = 0;
  const aside = () => path.join(views, String(count++));
  const entries = makeRoom(spec, [...spec.provided, ...spec.readOnly]);
  const needs = [
    ...entries.map((entry) => checkoutNeed(spec, entry, aside())),
    ...installed.map((folder) => toolchainNeed(folder, aside(), false)),
    ...caches.map((folder) => toolchainNeed(folder, aside(), true)),
  ];

  const wanted = needs.flatMap((need) => need.overlay ?? []);
  for (const { mountPoint } of wanted) mkdirSync(mountPoint);
  const overlays = await mountOverlays(path.join(spec.stateDir, 'layers'), spec.confinement.overlays ? wanted : []);
  try {
    const mounts = await Promise.all(
      needs.map((need) => need.mounts(!!need.overlay && overlays.mounted.has(need.overlay))),
    );
    const inTree = [...overlays.mounted].filter(({ mountPoint }) => !mountPoint.startsWith(views));
    return { overlays, mounts: mounts.flat(), mountPoints: inTree.map(({ source }) => source) };
  } catch (error) {
    overlays.close();
    throw error;
  }
}
