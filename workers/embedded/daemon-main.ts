// The background process that commands start: `daemon-main.js HOME TEMPORAL_BINARY`.
import { runDaemon } from './daemon.ts';
import { takeLock } from './lock.ts';

/** What the command that started the daemon is told if it fails. */
export interface DaemonFailure {
  name: string;
  message: string;
}

const [home = '', binary = ''] = process.argv.slice(2);

try {
  if (takeLock(home)) await runDaemon({ home, binary, form: 'embedded' });
  process.exit(0);
} catch (error) {
  const { name, message } = error as Error;
  console.error(JSON.stringify({ time: new Date().toISOString(), level: 'ERROR', message }));
  if (process.connected) process.send?.({ name, message } satisfies DaemonFailure, () => process.exit(1));
  else process.exit(1);
}
