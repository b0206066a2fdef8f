import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: { include: ['test/real/*.real.ts'], globalSetup: 'test/support/build.ts', testTimeout: 900_000 },
});
