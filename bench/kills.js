// Kills a scripted run with SIGKILL at seeded moments, resumes it, and compares the result with an undisturbed run's.
//
//   node bench/kills.js [kills]
import { killAndResume } from './lib/kills.js';
import { seeded } from './lib/random.js';

const KILLS = Number(process.argv[2] ?? 100);
const random = seeded('kills');

const expected = await killAndResume();
let [kills, same, unharmed] = [0, 0, 0];
let span = expected.durationMs;
while (kills < KILLS) {
  const afterMs = Math.ceil(random() * span);
  const trial = await killAndResume({ afterMs, tear: kills % 2 === 1 });
  // A run that ends before its moment does not count, and shows how long runs take just now.
  if (!trial.wasKilled) span = trial.durationMs * 1.1;
  if (!trial.wasKilled) continue;
  const isSame = trial.outcome === 'verified' && trial.tree === expected.tree;
  if (!isSame || !trial.isUnharmed) console.error(`Killed after ${afterMs} ms:`, trial);
  kills += 1;
  same += Number(isSame);
  unharmed += Number(trial.isUnharmed);
}
console.log(`${kills} kills: ${same} resumed to the same verified tree, and ${unharmed} left the checkout as it was`);
process.exitCode = Number(same < kills || unharmed < kills);
