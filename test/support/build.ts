import { execaNode } from 'execa';

/** End-to-end tests run the bundle, so it must match the source. */
export default async function build() {
  await execaNode('scripts/build.js', { stdio: 'inherit' });
}
