export const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Calls `stop` on a signal during `work`. Only once: a second signal ends Belay at once, which loses nothing. */
export async function stoppable<Result>(stop: () => void, work: () => Promise<Result>): Promise<Result> {
  for (const signal of STOP_SIGNALS) process.once(signal, stop);
  try {
    return await work();
  } finally {
    for (const signal of STOP_SIGNALS) process.off(signal, stop);
  }
}
