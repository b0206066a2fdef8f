import { expect, test } from 'vitest';
import { openProject } from '../../src/workspace/project.ts';
import { surveyCheckout } from '../../src/workspace/survey.ts';
import { makeProject } from '../support/project.ts';

test('untracked registry settings are secret only where they hold a token (A5)', async () => {
  const project = makeProject({ '.gitignore': 'ignored/.npmrc\n', 'ignored/a.txt': '' });
  project.write({
    '.npmrc': '//registry.example.com/:_authToken=dummy0token0value\n',
    'ignored/.npmrc': '_password = "ZHVtbXk="\n',
    'yarn/.yarnrc.yml': 'npmAuthToken: dummy0token0value\n',
    'plain/.npmrc': `save-exact=true\n//registry.example.com/:_authToken=\${NPM_TOKEN}\n`,
  });
  const { secrets, untracked, provided } = await surveyCheckout(await openProject(project.root), () => false);
  expect(secrets.toSorted()).toEqual(['.npmrc', 'ignored/.npmrc', 'yarn/.yarnrc.yml']);
  expect([untracked, provided]).toEqual([['plain/.npmrc'], []]);
});
