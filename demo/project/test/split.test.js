import assert from 'node:assert/strict';
import test from 'node:test';
import { split } from '../src/split.js';

test('splits an even bill evenly', () => {
  assert.deepEqual(split(900, 3), [300, 300, 300]);
});

test('shares add up to the bill', () => {
  const paid = split(1000, 7).reduce((sum, share) => sum + share);
  assert.equal(paid, 1000, `paid ${paid} of 1000 cents`);
});

test('shares differ by a cent at most', () => {
  const shares = split(1000, 7);
  assert.ok(Math.max(...shares) - Math.min(...shares) <= 1, `unfair: ${shares.join(' ')}`);
});
