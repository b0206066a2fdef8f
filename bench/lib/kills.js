// One scripted task, killed at a chosen moment and resumed. bench/kills.js and the tests share it.
import { spawnSync } from 'node:child_process';
import { appendFileSync } from 'node:fs';
import path from 'node:path';
import { done, edit, scriptedServer, shell } from '../../test/support/scripted-server.js';
import { launcher, withProject } from './project.js';

const files = { '.agentrc': '{"checks": ["grep -q ^ok a.txt"]}', 'a.txt': 'bad\n', 'log.txt': '' };

/** None can be lost, or made twice, without changing the final tree. */
const moves = [
  shell('echo one >> log.txt'),
  [edit('a.txt', 'bad', 'ok'), shell('echo two >> log.txt')],
  shell('cat draft.txt >> log.txt; rm draft.txt'),
];

/** Goes by the conversation alone, as a model does: it makes a move again only when told that it did not count. */
function nextMove({ messages }) {
  const afterReplies = JSON.stringify(messages).split('"role":"assistant"').slice(1);
  const counted = afterReplies.filter((news) => !/was not saved|Not run/.test(news));
  return moves[counted.length] ?? done();
}

/** Every byte and mode in the checkout, .git included, but for objects and Belay's own refs. */
const FINGERPRINT = `find . -path ./.git/objects -prune -o -path ./.git/refs/belay -prune -o -type f \\
  -exec cksum {} + -exec ls -l {} + | sort`;

/** The journal of the one run stored under this home folder, if it got that far. */
export function journalIn(home) {
  const script = 'ls "$0"/.local/state/belay/projects/*/runs/*/journal.jsonl';
  return spawnSync('sh', ['-c', script, home], { encoding: 'utf8' }).stdout.trim();
}

/** With no `afterMs`, nothing is killed. `tear` also leaves half a line at the journal's end. */
export function killAndResume({ afterMs, tear } = {}) {
  return withProject(files, async ({ root, home, run, git }) => {
    appendFileSync(path.join(root, 'draft.txt'), 'uncommitted\n');
    const fingerprint = async () => (await run('sh', ['-c', FINGERPRINT])).stdout;
    const before = await fingerprint();
    const server = await scriptedServer([nextMove]);
    const belay = (args, options) =>
      run(process.execPath, [launcher, ...args, '--json'], { reject: false, ...options });
    const start = ['run', 'Task', '--model', 'scripted', '--base-url', server.url, '--allow', 'unconfined'];

    let result = await belay(start, { timeout: afterMs, killSignal: 'SIGKILL' });
    const { durationMs, signal } = result;
    if (signal) {
      if (tear && journalIn(home)) appendFileSync(journalIn(home), '{"type":"tool","id":"to');
      result = await belay(['resume']);
      // Nothing is unfinished if the kill came after the receipt, or before the task was stored.
      if (result.exitCode === 2) result = await belay(['show']);
      if (result.exitCode === 2) result = await belay(start);
    }
    server.close();

    const { outcome, commit } = JSON.parse(result.stdout.split('\n').at(-1) || '{}');
    const isSound = !(await git('fsck', '--strict').catch((error) => error)).failed;
    return {
      outcome: outcome ?? result.stderr,
      tree: commit && (await git('rev-parse', `${commit}^{tree}`)).stdout,
      isUnharmed: isSound && (await fingerprint()) === before,
      wasKilled: Boolean(signal),
      durationMs,
    };
  });
}
