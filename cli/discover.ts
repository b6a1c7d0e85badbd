/** `init --from`: a worker looks at the cluster, and this makes files of its answer. */
import type { Discovery } from '../cluster/discovery.ts';
import { merge, type JsonObject } from '../cluster/json.ts';
import { Refused, type Problem } from '../cluster/problem.ts';
import { familyOf, parseEndpoint } from '../inventory/addresses.ts';
import { hostsFile, variablesFile } from '../inventory/discovery/files.ts';
import { LOGIN_VARIABLES } from '../inventory/login/variables.ts';
import type { ClusterOptions } from './cluster-options.ts';
import { runErrand } from './errand.ts';
import { literalSecretsIn } from './literal-secrets.ts';
import { typedRequest } from './request.ts';
import type { Output } from './terminal/output.ts';

/** True of one host, or of one run. */
const NOT_KEPT = ['ansible_host', 'ansible_ssh_host', 'keelson_accept_new_host_keys', 'keelson_ssh_agent_socket'];

/** The options with which any command would reach that host. */
export function reaching(from: string, options: ClusterOptions): ClusterOptions {
  const [, user = options.user, place = ''] = /^(?:(.+)@)?([^@/]*)$/.exec(from.trim()) ?? [];
  // An alias of ~/.ssh/config need not be a DNS name.
  const bare = familyOf(place) !== undefined || /^\w[\w.-]*$/.test(place);
  const { host, port } = bare ? { host: place, port: undefined } : (parseEndpoint(place) ?? {});
  if (host === undefined) throw new Refused(`--from takes one host, as [USER@]HOST[:PORT], and not "${from}".`);
  const extraVars = [...(port === undefined ? [] : [`ansible_port=${port}`]), ...(options.extraVars ?? [])];
  return { ...options, user, extraVars, inventory: [`${host},`] };
}

/** What the flags say about logging in, but for secrets. */
export async function loginVariables(options: ClusterOptions): Promise<JsonObject> {
  const request = await typedRequest(options);
  const secrets = (await literalSecretsIn(request)).map(({ name }) => name);
  const kept = LOGIN_VARIABLES.filter(({ name, secret }) => !secret && ![...NOT_KEPT, ...secrets].includes(name));
  const given = merge(request.defaults, ...request.vars.filter((layer) => typeof layer !== 'string'));
  return Object.fromEntries(Object.entries(given).filter(([name]) => kept.some((one) => one.name === name)));
}

export async function discover(
  from: string,
  flags: ClusterOptions,
  output: Output,
): Promise<{ hosts: string; variables: string; problems: Problem[] }> {
  const options = reaching(from, flags);
  const discovery = await runErrand<Discovery>('inspectCluster', options, output, { view: 'inventory' });
  const variables = variablesFile(discovery, await loginVariables(options));
  return { hosts: hostsFile(discovery), variables, problems: discovery.problems };
}
