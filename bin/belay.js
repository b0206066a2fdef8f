#!/usr/bin/env node
import { existsSync } from 'node:fs';

const bundle = new URL('../dist/main.js', import.meta.url);
if (!existsSync(bundle)) {
  console.error('Belay is not built yet. Run `npm ci` in its folder.');
  process.exit(2);
}
await import(bundle.href);
