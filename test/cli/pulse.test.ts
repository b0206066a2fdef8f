import { expect, onTestFinished, test, vi } from 'vitest';
import { Pulse } from '../../src/cli/pulse.ts';

function pulseOn(stream) {
  vi.useFakeTimers();
  vi.stubEnv('CI', '');
  vi.stubEnv('TERM', 'xterm');
  const written = [];
  const pulse = new Pulse(() => 'Checking: npm test', { ...stream, write: (text) => written.push(text) });
  onTestFinished(() => {
    pulse.stop();
    vi.useRealTimers().unstubAllEnvs();
  });
  return { pulse, written };
}

test('a log hears of a long silence, seldom, and of no short one', () => {
  const { pulse, written } = pulseOn({ isTTY: false });
  vi.advanceTimersByTime(14_000);
  pulse.clear();
  vi.advanceTimersByTime(130_000);
  expect(written).toEqual([15, 60, 120].map((seconds) => `… Checking: npm test (${seconds} s)\n`));
});

test('a terminal gets one line that counts, and that is wiped for as long as a question is open', () => {
  const { pulse, written } = pulseOn({ isTTY: true, columns: 80 });
  vi.advanceTimersByTime(2000);
  pulse.around({ approve: () => new Promise(() => {}) }).approve();
  vi.advanceTimersByTime(5000);
  expect(written.join('').split('\r\x1b[2K')).toEqual([
    '',
    '… Checking: npm test (1 s)',
    '… Checking: npm test (2 s)',
    '',
  ]);
});
