import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

let collect: (() => void) | undefined;

/**
 * Frees what a long run has let go of. Left alone, V8 keeps doubling its room for new objects, and lets tens of
 * megabytes of old ones pile up before it looks at them.
 */
export function trimHeap(): void {
  if (!collect) {
    setFlagsFromString('--semi-space-growth-factor=1');
    setFlagsFromString('--expose-gc');
    collect = runInNewContext('gc');
  }
  collect?.();
}
