// Renames, moves and changed expectations, through each language's real runner.
import { describe, expect, test } from 'vitest';
import { goCache, projectWithRunners } from '../support/checks.ts';
import { needsRunner, POM } from '../support/maven.ts';
import { needs } from '../support/programs.ts';
import { makeProject } from '../support/project.ts';
import { done, edit } from '../support/scripted-server.js';
import { verifyAfter } from '../support/verify.ts';

const env = { GOCACHE: goCache, GOFLAGS: '-mod=mod' };

/** In each, `slug` joins words with a dash. `moved` puts it in another module. */
const languages = {
  python: {
    program: 'pytest',
    files: {
      '.agentrc': '{"checks": ["python3 -m pytest"]}',
      'shop/__init__.py': '',
      'shop/text.py': 'def slug(title):\n    return title.replace(" ", "-")\n',
      'tests/test_text.py': 'from shop.text import slug\n\n\ndef test_slug():\n    assert slug("a b") == "a-b"\n',
    },
    edited: ['shop/text.py', 'tests/test_text.py'],
    moved: (read) => ({
      'shop/words.py': read('shop/text.py'),
      'shop/text.py': null,
      'tests/test_text.py': ['shop.text', 'shop.words'],
    }),
  },
  go: {
    program: 'go',
    files: {
      'go.mod': 'module shop\n\ngo 1.19\n',
      'text/text.go':
        'package text\n\nimport "strings"\n\nfunc Doslug(title string) string {\n\treturn strings.ReplaceAll(title, " ", "-")\n}\n',
      'shop_test.go':
        'package shop\n\nimport (\n\t"shop/text"\n\t"testing"\n)\n\nfunc TestDoslug(t *testing.T) {\n\tif text.Doslug("a b") != "a-b" {\n\t\tt.Fail()\n\t}\n}\n',
    },
    edited: ['text/text.go', 'shop_test.go'],
    moved: (read) => ({
      'words/text.go': read('text/text.go').replace('package text', 'package words'),
      'text/text.go': null,
      'shop_test.go': [/\btext\b/g, 'words'],
    }),
  },
  java: {
    program: 'mvn',
    files: {
      '.agentrc': '{"checks": ["mvn --batch-mode --offline test"]}',
      'pom.xml': POM,
      'src/main/java/text/Text.java':
        'package text;\n\npublic class Text {\n  public static String slug(String title) {\n    return title.replace(" ", "-");\n  }\n}\n',
      'src/test/java/TextTest.java': `import text.Text;

public class TextTest {
  @org.junit.Test
  public void slugJoins() {
    org.junit.Assert.assertEquals("a-b", Text.slug("a b"));
  }
}
`,
    },
    edited: ['src/main/java/text/Text.java', 'src/test/java/TextTest.java'],
    moved: (read) => ({
      'src/main/java/words/Text.java': read('src/main/java/text/Text.java').replace('package text', 'package words'),
      'src/main/java/text/Text.java': null,
      'src/test/java/TextTest.java': ['import text', 'import words'],
    }),
  },
  rust: {
    program: 'cargo',
    files: {
      '.gitignore': 'node_modules\ntarget\nCargo.lock\n',
      'Cargo.toml': '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n',
      'src/lib.rs': 'pub mod text;\n',
      'src/text.rs': `pub fn slug(title: &str) -> String {
    title.replace(" ", "-")
}

#[cfg(test)]
mod tests {
    #[test]
    fn slug_joins() {
        assert_eq!(super::slug("a b"), "a-b");
    }
}
`,
    },
    edited: ['src/text.rs'],
    moved: (read) => ({ 'src/words.rs': read('src/text.rs'), 'src/text.rs': null, 'src/lib.rs': ['text', 'words'] }),
  },
};

describe.each(Object.entries(languages))('%s', { timeout: 400_000 }, (_name, { program, files, edited, moved }) => {
  const everywhere = (...pair) => Object.fromEntries(edited.map((file) => [file, pair]));

  test('a rename needs no approval, and a changed value beside it does', async (context) => {
    needsRunner(context, program);
    const project = projectWithRunners(files);
    expect(await verifyAfter(project, everywhere('slug', 'slugify'), [], { env })).toMatchObject({
      outcome: 'verified',
      testChanges: [],
    });
    expect(await verifyAfter(project, everywhere(/-(?=b?")/g, '_'), [], { env })).toMatchObject({ outcome: 'blocked' });
  });

  test('a move needs no approval', async (context) => {
    needsRunner(context, program);
    const project = projectWithRunners(files);
    expect(await verifyAfter(project, moved(project.read), [], { env })).toMatchObject({ outcome: 'verified' });
  });
});

test('an assertion added to a test inside a Rust file is proof, and no changed expectation', async (context) => {
  needs(context, 'cargo');
  const project = projectWithRunners(languages.rust.files);
  const source = project
    .read('src/text.rs')
    .replace('title.', 'title.trim().')
    .replace('"a-b");', '"a-b");\n        assert_eq!(super::slug(" a"), "a");');
  expect(await verifyAfter(project, { 'src/text.rs': source })).toMatchObject({
    outcome: 'verified',
    provedBy: [{ name: 'text::tests::slug_joins', author: 'task' }],
  });
});

test('a test that a task adds inside a Rust source file is its proof', { timeout: 400_000 }, async (context) => {
  needs(context, 'cargo');
  const added =
    '    #[test]\n    fn slug_trims() {\n        assert_eq!(super::slug(" a"), "a");\n    }\n\n    #[test]\n';
  const { receipt } = await projectWithRunners(languages.rust.files).run([
    [edit('src/text.rs', 'title.replace', 'title.trim().replace'), edit('src/text.rs', '    #[test]\n', added), done()],
  ]);
  expect(receipt).toMatchObject({ proof: 'red-to-green', provedBy: [{ name: 'text::tests::slug_trims' }] });
});

test('a new test that hangs on the old code is cut off, and the fix is still judged', async () => {
  const testOf = (name, body) =>
    `import assert from 'node:assert';\nimport test from 'node:test';\nimport { gcd } from '../gcd.js';\ntest('${name}', () => ${body});\n`;
  const project = makeProject({
    'package.json': '{"type": "module", "scripts": {"test": "node --test"}}',
    'gcd.js': 'export function gcd(a, b) {\n  while (a !== b) a > b ? (a -= b) : (b -= a);\n  return a;\n}\n',
    'test/gcd.test.js': testOf('divides', 'assert.equal(gcd(4, 6), 2)'),
  });
  const receipt = await verifyAfter(project, {
    'gcd.js': ['  while', '  if (!b) return a;\n  while'],
    'test/zero.test.js': testOf('takes zero', 'assert.equal(gcd(4, 0), 4)'),
  });
  expect(receipt.outcome).toBe('verified');
}, 240_000);
