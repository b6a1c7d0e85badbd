import type { Source } from '../../../cluster/addons/addon.ts';
import type { Channel } from '../../../cluster/addons/traffic/gateway-api.ts';
import type { Json } from '../../../cluster/json.ts';
import type { Scope } from '../../scope.ts';
import { sealSecrets } from '../../sealing.ts';
import { TRAFFIC } from '../../variables/traffic.ts';
import { turnOn, type AddonReader } from '../turn-on.ts';

function channelOf(scope: Scope): Channel {
  const [channel, experimental] = [scope.get('gateway_api_channel'), scope.get('gateway_api_experimental_channel')];
  if (experimental && channel === 'standard') {
    const message = 'gateway_api_experimental_channel is true, and gateway_api_channel is standard.';
    scope.refuse('gateway_api_experimental_channel', message, 'Remove one of them.');
  }
  return channel ?? (experimental ? 'experimental' : 'standard');
}

/** They may name the version, which only the cluster knows while the inventory is silent. */
function sourcesOf(scope: Scope, channel: Channel): Source[] | undefined {
  const name = 'gateway_api_crds_download_url';
  if (!scope.has(name)) return undefined;
  if (scope.has('gateway_api_version') && scope.has('gateway_api_channel'))
    return scope.get(name)?.map((url) => ({ url }));
  const [host, variable] = [scope.hostFor(name), TRAFFIC[name]];
  const overrides = {
    gateway_api_channel: channel,
    ...(!scope.has('gateway_api_version') && { gateway_api_version: '{version}' }),
  };
  const given = scope.reader.evaluate(host, name, scope.source.inventory.within({ overrides }));
  if (!given) return undefined;
  const parsed = variable.kind.schema.safeParse(given.value);
  if (!parsed.success) {
    scope.refuse(name, `${name} is not valid.`, `Make it ${variable.kind.expects}.`);
    return undefined;
  }
  const urls = sealSecrets(variable, given, parsed.data as Json, { host, variable: name }) as string[];
  return urls.map((url) => ({ url }));
}

export const gatewayApiOf: AddonReader = (scope) => {
  if (!scope.get('gateway_api_enabled')) return [];
  const [version, channel] = [scope.get('gateway_api_version'), channelOf(scope)];
  const given = Object.entries(scope.get(`gateway_api_${channel}_crds_checksums`)?.no_arch ?? {});
  const digests = Object.fromEntries(given.map(([version, digest]) => [version.replace(/^v/, ''), digest]));
  const sources = sourcesOf(scope, channel);
  return turnOn('gateway-api', version, { channel, digests }, sources?.length ? { sources } : {});
};
