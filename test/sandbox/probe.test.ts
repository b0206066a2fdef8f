import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { probeConfinement } from '../../src/sandbox/probe.ts';
import { tempDir } from '../support/temp.ts';

afterEach(() => void vi.unstubAllEnvs());

test.runIf(process.platform === 'linux')('says how to get confinement where there is none', async () => {
  const bin = tempDir();
  vi.stubEnv('PATH', bin);
  expect(await probeConfinement()).toMatchObject({ kind: 'none', remedy: expect.stringContaining('apt install') });

  const forbidden = '#!/bin/sh\necho "bwrap: setting up uid map: Permission denied" >&2; exit 1';
  writeFileSync(path.join(bin, 'bwrap'), forbidden, { mode: 0o755 });
  expect((await probeConfinement()).remedy).toMatch(/uid map: Permission denied.*user namespaces.*sysctl/s);
});
