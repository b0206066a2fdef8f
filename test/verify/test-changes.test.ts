import { expect, test } from 'vitest';
import { lessRenamed } from '../../src/verify/test-changes.ts';

const passing = (...names) => names.map((name) => ({ id: name, name, kind: 'test', status: 'passed', file: 't.py' }));
const lost = (vanished, added) => lessRenamed(passing(...vanished), passing(...added), '').map(({ name }) => name);

test('a case added to a table renumbers those after it, and loses none', () => {
  expect(lost(['test_list[args5-1 and 2]'], ['test_list[args3-]', 'test_list[args6-1 and 2]'])).toEqual([]);
  expect(lost(['TestSum/case_2_big'], ['TestSum/case_3_big'])).toEqual([]);
});

test('a case removed from a table is lost, and so is a test with a similar name', () => {
  expect(lost(['test_f[args1-a]', 'test_f[args2-b]'], ['test_f[args1-b]'])).toEqual(['test_f[args1-a]']);
  expect(lost(['test_sha1', 'test_f[1-2]'], ['test_sha256', 'test_f[1-3]'])).toEqual(['test_sha1', 'test_f[1-2]']);
});
