import { loadClientConnectConfig, type ClientConnectConfig } from '@temporalio/envconfig';

/** The server that `TEMPORAL_ADDRESS` and its relatives, or a profile in temporal.toml, name. */
export function remoteServer(): ClientConnectConfig | undefined {
  const config = loadClientConnectConfig();
  return config.connectionOptions.address ? config : undefined;
}
