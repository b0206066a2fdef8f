// These tests read the Seatbelt profile. They do not run it.
import path from 'node:path';
import { expect, test } from 'vitest';
import { macLayout } from '../../src/sandbox/macos.ts';
import { seatbelt } from '../../src/sandbox/seatbelt.ts';
import { makeProject } from '../support/project.ts';
import { tempDir } from '../support/temp.ts';

test('the profile hides the checkout, and opens secrets and the network only with that access', async () => {
  const project = makeProject();
  project.write({ '.env': 'KEY=dummy' });
  const [tree, stateDir] = [tempDir(), tempDir()];
  const paths = { checkout: project.root, tree, stateDir, objects: project.path('.git/objects') };
  const lists = { provided: [], readOnly: [], secretFiles: ['.env'], settings: { read: [], write: [], env: [] } };
  const layout = await macLayout({ ...paths, ...lists }, process.execPath);
  const profileFor = (access) => layout.launch({ network: false, ports: [], secrets: false, ...access })[2];

  expect(profileFor({})).toContain(`(deny file-read-data file-write* (subpath "${project.root}"))`);
  expect(profileFor({})).not.toMatch(/\.env|"\*:\*"/);
  expect(profileFor({ secrets: true })).toContain(project.path('.env'));
  expect(profileFor({ network: true })).toContain('(remote ip "*:*")');
  expect(layout.adapt({ PATH: '/bin' }).HOME).toBe(path.join(stateDir, 'home'));
});

test('a path cannot add rules to the profile', () => {
  const [, , profile] = seatbelt({ read: ['/a"))(allow default)\\'], write: [] });
  expect(profile).toContain(String.raw`(subpath "/a\"))(allow default)\\"))`);
});
