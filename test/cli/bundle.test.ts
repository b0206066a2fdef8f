import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';

test.for(['proof', 'checks', 'workspace', 'sandbox'])('the %s chunk loads without the agent', (name) => {
  const chunks = readdirSync('dist').filter((file) => file.startsWith(`${name}-`));
  expect(chunks).not.toEqual([]);
  const loadsAgent = (file) => /(from|import)"\.\/agent-/.test(readFileSync(`dist/${file}`, 'utf8'));
  expect(chunks.filter(loadsAgent)).toEqual([]);
});
