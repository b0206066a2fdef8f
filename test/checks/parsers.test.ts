import fc from 'fast-check';
import { expect, test } from 'vitest';
import { detectChecks } from '../../src/checks/detect/detect.ts';
import { originalSettings } from '../../src/checks/runner-settings.ts';
import { failuresTallied } from '../../src/checks/runners/tally.ts';
import { changedInlineTests } from '../../src/proof/tests/inline.ts';
import { inMemory } from '../support/checks.ts';

const pieces = ['#[test]', 'fn a', 'def a', '>>> ', '[tool.pytest]', 'test {', '<build>', '</project>'];
const marks = ['{', '}', '[', ']', '=', '"', '"""', 'r#"', '/*', '///', '```', '\n'];
const text = fc.string({ unit: fc.constantFrom(...pieces, ...marks), maxLength: 14 });

test('a half-written source file or manifest is read without a crash, and CRLF alone changes no test', async () => {
  const property = fc.asyncProperty(text, text, async (before, after) => {
    for (const file of ['a.rs', 'a.py'])
      expect(changedInlineTests(file, before, before.replaceAll('\n', '\r\n'))).toEqual([]);
    for (const file of ['package.json', 'pom.xml', 'setup.cfg', 'Cargo.toml', 'build.gradle', 'pyproject.toml']) {
      expect(originalSettings(file, before, after)?.text).not.toBe(after);
      await detectChecks(inMemory({ [file]: after }));
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 150 });
});

test.each([
  ['PASSED: 10\nFAILED: 5\nmake: Leaving directory', true],
  ['Pass 515, Fail 2', true],
  ['Tests: 3 passed, 1 failed', true],
  ['Pass 515, Fail 0', false],
  ['3 passed, 0 failed, 2 skipped', false],
  ['0 failed, 3 passed', false],
  ['FAILED: 5', false],
  ['The demo reports 3 passed, 1 failed', false],
  ['1 passed, 1 failed\n2 passed, 0 failed', false],
  [`1 passed, 1 failed\n${'more\n'.repeat(10)}`, false],
])('%j ends with a count of failures: %s', (output, hasFailed) => {
  expect(Boolean(failuresTallied(output))).toBe(hasFailed);
});
