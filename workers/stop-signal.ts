/** With SIGHUP, or closing the terminal of `keelson serve` would leave its server open and running. */
const SIGNALS = ['SIGTERM', 'SIGINT', 'SIGHUP'] as const;

/** Settles at the first signal to stop. A second SIGTERM or SIGINT ends the process the usual way. */
export function stopSignal(): Promise<void> {
  return new Promise((resolve) => {
    const stop = (): void => {
      // A closing terminal can send its signal twice: once itself, and once through the shell.
      process.off('SIGTERM', stop).off('SIGINT', stop);
      resolve();
    };
    for (const signal of SIGNALS) process.on(signal, stop);
  });
}
