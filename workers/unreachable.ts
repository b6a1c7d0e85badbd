import type { TemporalSetup } from './setup.ts';

/** The SDK wraps what the server or TLS said in an error that says nothing. */
function innermost(error: unknown): unknown {
  return error instanceof Error && error.cause instanceof Error ? innermost(error.cause) : error;
}

/** Why a connection to a Temporal service failed, with the settings to look at. */
export function unreachable({ connection: { address, tls, apiKey } }: TemporalSetup, cause: unknown): Error {
  const settings = ['TEMPORAL_ADDRESS', ...(tls ? ['TEMPORAL_TLS_*'] : []), ...(apiKey ? ['TEMPORAL_API_KEY'] : [])];
  const how = tls ? '' : ' It was tried without TLS.';
  return new Error(`Cannot reach the Temporal server at ${address}. Check ${settings.join(', ')}.${how}`, {
    cause: innermost(cause),
  });
}
