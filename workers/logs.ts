import { DefaultLogger, type LogEntry, type Logger, type LogLevel, type RuntimeOptions } from '@temporalio/worker';
import { Refused } from '../cluster/problem.ts';

const LEVELS: LogLevel[] = ['TRACE', 'DEBUG', 'INFO', 'WARN', 'ERROR'];

function plain(key: string, value: unknown): unknown {
  // Whoever holds a task token can answer for the activity.
  if (key === 'taskToken') return undefined;
  if (value instanceof Error) return { name: value.name, message: value.message, cause: value.cause };
  return typeof value === 'bigint' ? String(value) : value;
}

function write({ level, message, timestampNanos, meta }: LogEntry): void {
  const time = new Date(Number(timestampNanos / 1_000_000n)).toISOString();
  process.stderr.write(`${JSON.stringify({ ...meta, time, level, message }, plain)}\n`);
}

/** Sends the SDK's logs, its native core's too, to standard error as JSON lines. Signals are left to the caller. */
export function runtimeOptions(env: NodeJS.ProcessEnv): RuntimeOptions & { logger: Logger } {
  const wanted = (env.KEELSON_LOG_LEVEL || 'info').toUpperCase();
  const level = LEVELS.find((known) => known === wanted);
  if (level === undefined) throw new Refused(`KEELSON_LOG_LEVEL must be one of ${LEVELS.join(', ').toLowerCase()}.`);
  return {
    logger: new DefaultLogger(level, write),
    shutdownSignals: [],
    telemetryOptions: { logging: { filter: { core: 'WARN', other: 'ERROR' }, forward: {} } },
  };
}
