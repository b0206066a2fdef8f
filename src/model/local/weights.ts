import { closeSync, existsSync, openSync, readdirSync, readSync } from 'node:fs';
import path from 'node:path';
import { codeOf, UsageError } from '../../core/errors.ts';
import { revealed } from '../../core/text.ts';
import { dataDir } from '../../store/paths.ts';
import type { HubModel, Source } from './source.ts';

const LATER_PART = /-(?!00001)\d{5}-of-\d{5}\.gguf$/;

export function weightsDir({ repository, tag }: HubModel): string {
  return path.join(dataDir(), 'models', repository, tag);
}

function assertGguf(file: string): void {
  const magic = Buffer.alloc(4);
  try {
    const descriptor = openSync(file, 'r');
    readSync(descriptor, magic);
    closeSync(descriptor);
  } catch (error) {
    throw new UsageError(`Cannot read the model ${revealed(file)} (${codeOf(error)}). Check the path after local/.`);
  }
  if (magic.toString() !== 'GGUF') throw new UsageError(`${revealed(file)} is no GGUF file. Download it again.`);
}

/** The file to load. Undefined if it has yet to be fetched: of a model in parts, the first is fetched last. */
export function findWeights(source: Source): string | undefined {
  if ('file' in source) {
    assertGguf(source.file);
    return source.file;
  }
  const dir = weightsDir(source);
  const name = existsSync(dir) && readdirSync(dir).find((each) => each.endsWith('.gguf') && !LATER_PART.test(each));
  return name ? path.join(dir, name) : undefined;
}
