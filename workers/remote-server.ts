import { existsSync } from 'node:fs';
import {
  loadClientConfigProfile,
  toClientOptions,
  type ClientConfigProfile,
  type ClientConnectConfig,
} from '@temporalio/envconfig';
import { secretIn } from '../activities/slack/settings.ts';
import { Refused } from '../cluster/problem.ts';
import { TASK_QUEUE } from '../cluster/request.ts';
import { taskQueueIn } from './task-queue.ts';

/** Temporal's CLI still takes these, and its SDK for Node does not. */
const OLDER_NAMES = {
  TEMPORAL_TLS_CERT: 'TEMPORAL_TLS_CLIENT_CERT_PATH',
  TEMPORAL_TLS_CERT_DATA: 'TEMPORAL_TLS_CLIENT_CERT_DATA',
  TEMPORAL_TLS_KEY: 'TEMPORAL_TLS_CLIENT_KEY_PATH',
  TEMPORAL_TLS_KEY_DATA: 'TEMPORAL_TLS_CLIENT_KEY_DATA',
  TEMPORAL_TLS_CA: 'TEMPORAL_TLS_SERVER_CA_CERT_PATH',
  TEMPORAL_TLS_CA_DATA: 'TEMPORAL_TLS_SERVER_CA_CERT_DATA',
};

/** Compose and Kubernetes pass an unset variable as an empty one, and to the SDK even an empty API key means TLS. */
function variablesIn(env: NodeJS.ProcessEnv): Record<string, string> {
  const set = Object.fromEntries(Object.entries(env).flatMap(([name, value]) => (value ? [[name, value]] : [])));
  for (const [older, name] of Object.entries(OLDER_NAMES)) if (set[older]) set[name] ??= set[older];
  const apiKey = secretIn(env, 'TEMPORAL_API_KEY');
  if (apiKey !== undefined) set.TEMPORAL_API_KEY = apiKey;
  // The SDK takes any word but "true" and "1" for false, so "True" would turn TLS off.
  const tls = set.TEMPORAL_TLS?.toLowerCase();
  if (tls !== undefined && !/^(true|false|0|1)$/.test(tls)) throw new Refused('TEMPORAL_TLS must be true or false.');
  return tls === undefined ? set : { ...set, TEMPORAL_TLS: tls };
}

function profileIn(variables: Record<string, string>): ClientConfigProfile {
  const file = variables.TEMPORAL_CONFIG_FILE;
  if (variables.TEMPORAL_PROFILE && file && !existsSync(file)) {
    throw new Refused(`TEMPORAL_CONFIG_FILE names ${file}, which does not exist.`);
  }
  try {
    return loadClientConfigProfile({ overrideEnvVars: variables });
  } catch (error) {
    const { message, line } = error as Error & { line?: number };
    // The SDK trips over a file with no profile in it, which Temporal's CLI leaves when the last one is deleted.
    if (error instanceof TypeError && !variables.TEMPORAL_PROFILE) {
      return loadClientConfigProfile({ overrideEnvVars: variables, disableFile: true });
    }
    // The parser's further lines quote the file, which may hold an API key.
    const cause =
      error instanceof TypeError ? `It has no profile ${variables.TEMPORAL_PROFILE}` : message.split('\n')[0];
    throw new Refused([{ severity: 'error', file: file ?? 'temporal.toml', line, message: `${cause}.` }]);
  }
}

function check({ address = '', tls }: ClientConfigProfile): void {
  if (!/^(\[[\da-f:.]+\]|[\w.-]+)(:\d{1,5})?$/i.test(address)) {
    throw new Refused(
      "The Temporal server's address must be HOST:PORT, with no scheme. TEMPORAL_TLS=true asks for TLS.",
    );
  }
  if (tls === undefined || tls.disabled === true) return;
  if ((tls.clientCert === undefined) !== (tls.clientKey === undefined)) {
    throw new Refused('mTLS needs both TEMPORAL_TLS_CLIENT_CERT_PATH and TEMPORAL_TLS_CLIENT_KEY_PATH.');
  }
}

/** The server that `TEMPORAL_ADDRESS` and its relatives, or a profile in temporal.toml, name. */
export function remoteServer(env: NodeJS.ProcessEnv = process.env): ClientConnectConfig | undefined {
  const variables = variablesIn(env);
  const profile = profileIn(variables);
  if (!profile.address) {
    if (taskQueueIn(env) === TASK_QUEUE) return undefined;
    // The embedded worker would open SSH from this machine, which is what a site's queue is there to prevent.
    throw new Refused('KEELSON_TASK_QUEUE names a queue, but no server. Set TEMPORAL_ADDRESS, or unset it.');
  }
  check(profile);
  if (/^(true|1)$/.test(variables.TEMPORAL_TLS_DISABLE_HOST_VERIFICATION ?? '')) {
    throw new Refused(
      "TEMPORAL_TLS_DISABLE_HOST_VERIFICATION is not supported. Name the server's CA in " +
        'TEMPORAL_TLS_SERVER_CA_CERT_PATH, and the name on its certificate in TEMPORAL_TLS_SERVER_NAME.',
    );
  }
  try {
    return toClientOptions(profile);
  } catch (error) {
    const { code, path = '' } = error as NodeJS.ErrnoException;
    // A key that was put in the variable meant for its path stays out of the message.
    const file = path.includes('-----') ? 'a path that is PEM text: use the setting that ends in _DATA' : path;
    throw new Refused(`A certificate or key for the Temporal server cannot be read (${code}): ${file}.`);
  }
}
