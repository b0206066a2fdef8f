import { edit } from './scripted-server.js';

export const fixAdder = edit('src/add.js', 'a - b', 'a + b');

/** A node:test file from titles and the expressions that they assert. */
export function testFile(imports, tests) {
  const cases = Object.entries(tests).map(([title, claim]) => `test('${title}', () => assert.ok(${claim}));`);
  return `import assert from 'node:assert';\nimport test from 'node:test';\n${imports}\n\n${cases.join('\n')}\n`;
}

/** A project whose tests, "adds" and "doubles", pass. */
export const calculator = {
  'package.json': '{"type":"module","scripts":{"test":"node --test"}}\n',
  'src/calc.js': 'export const add = (a, b) => a + b;\nexport const double = (n) => n * 2;\n',
  'test/calc.test.js': testFile("import { add, double } from '../src/calc.js';", {
    adds: 'add(2, 3) === 5',
    doubles: 'double(4) === 8',
  }),
};

/** A project with a quick check that has only an exit code: it passes while state.txt starts with "ok". */
export function switchboard(state = 'ok') {
  return { '.agentrc': '{"checks": ["grep -q ^ok state.txt"]}', 'state.txt': `${state}\n` };
}
