import type { Json, JsonObject } from '../../cluster/json.ts';
import { DEFAULT_KUBERNETES, minorOf, supportOf } from '../../cluster/releases.ts';
import type { ClusterSpec, ComponentSettings, Flags } from '../../cluster/spec.ts';
import type { Scope } from '../scope.ts';
import { combine, CONFIG_DIR, configFile, mount, webhookKubeconfig } from './files.ts';
import { present } from './passed.ts';

/** kubeadm's probes and a joining node's discovery have no credentials. */
const HEALTH_PATHS = ['/livez', '/readyz', '/healthz'];
const CLUSTER_INFO = '/api/v1/namespaces/kube-public/configmaps/cluster-info';

function oidcCaOf(scope: Scope): string | undefined {
  const encoded = scope.get('kube_oidc_auth') ? scope.get('kube_oidc_ca_cert') : undefined;
  return encoded && Buffer.from(encoded, 'base64').toString();
}

function oidcFiles(scope: Scope, { certDir }: ClusterSpec): Partial<ComponentSettings> {
  scope.needs('kube_oidc_auth', 'kube_oidc_url', 'kube_oidc_client_id');
  if (scope.peek('kube_oidc_url')?.startsWith('http:')) {
    scope.refuse('kube_oidc_url', 'kube_oidc_url is not https, and the API server would not start.', 'Use https.');
  }
  const content = oidcCaOf(scope);
  if (content === undefined) return {};
  const path = scope.get('kube_oidc_ca_file') ?? `${certDir}/oidc-ca.pem`;
  return {
    flags: { 'oidc-ca-file': path },
    files: [{ path, content, mode: '0644' }],
    volumes: [mount('oidc-ca', path, 'File')],
  };
}

export function tokensOf(scope: Scope, cluster: ClusterSpec): ComponentSettings {
  const webhook = (): ComponentSettings => {
    scope.needs('kube_webhook_token_auth', 'kube_webhook_token_auth_url');
    const server = present({
      server: scope.get('kube_webhook_token_auth_url'),
      'insecure-skip-tls-verify': scope.get('kube_webhook_token_auth_url_skip_tls_verify'),
      'certificate-authority-data': scope.get('kube_webhook_token_auth_ca_data'),
    });
    return configFile(
      'authentication-token-webhook-config-file',
      `${CONFIG_DIR}/webhook-token-auth-config.yaml`,
      webhookKubeconfig(server),
    );
  };
  return combine(
    scope.get('kube_oidc_auth') && oidcFiles(scope, cluster),
    scope.get('kube_webhook_token_auth') && webhook(),
  );
}

export function authorizationOf(scope: Scope): ComponentSettings {
  const asksWebhook = scope.get('kube_webhook_authorization');
  if (asksWebhook) scope.needs('kube_webhook_authorization', 'kube_webhook_authorization_url');
  const webhook =
    asksWebhook &&
    configFile(
      'authorization-webhook-config-file',
      `${CONFIG_DIR}/webhook-authorization-config.yaml`,
      webhookKubeconfig({
        server: scope.get('kube_webhook_authorization_url') ?? '',
        'insecure-skip-tls-verify': scope.get('kube_webhook_authorization_url_skip_tls_verify'),
      }),
    );
  if (scope.get('kube_apiserver_use_authorization_config_file')) {
    const version = scope.get('kube_apiserver_authorization_config_api_version');
    const file = configFile('authorization-config', `${CONFIG_DIR}/apiserver-authorization-config-${version}.yaml`, {
      apiVersion: `apiserver.config.k8s.io/${version}`,
      kind: 'AuthorizationConfiguration',
      authorizers: scope.get('kube_apiserver_authorization_config_authorizers'),
    });
    return combine(webhook && { ...webhook, flags: {} }, file);
  }
  const modes = scope.get('authorization_modes');
  if (
    modes.includes('Webhook') !== asksWebhook &&
    !('authorization-webhook-config-file' in scope.get('kube_kubeadm_apiserver_extra_args'))
  ) {
    const message = 'Webhook in authorization_modes and kube_webhook_authorization go together, and only one is set.';
    scope.refuse(['authorization_modes', 'kube_webhook_authorization'], message, 'Set both, or neither.');
  }
  return combine(webhook, modes.join() !== 'Node,RBAC' && { flags: { 'authorization-mode': modes.join(',') } });
}

/** What the `--oidc-*` flags mean, with their defaults, since the API server refuses them beside a configuration file. */
function issuerOf(scope: Scope, flags: Flags): JsonObject {
  const flag = (name: string): string | undefined => flags[`oidc-${name}`]?.toString();
  const url = flag('issuer-url') ?? '';
  const certificateAuthority = oidcCaOf(scope);
  if (flag('ca-file') && !certificateAuthority) {
    const message =
      "With anonymous requests limited, the API server needs the content of the OIDC issuer's CA, and not its path.";
    scope.refuse(
      ['kube_oidc_ca_file', 'kube_api_anonymous_auth'],
      message,
      'Set kube_oidc_ca_cert to the file in base64.',
    );
  }
  const claim = flag('username-claim') ?? 'sub';
  const prefix = flag('username-prefix') || (claim === 'email' ? '' : `${url}#`);
  const groups = flag('groups-claim');
  const required = [flags['oidc-required-claim'] ?? []].flat().map((pair) => pair.split(/=(.*)/));
  return present({
    issuer: present({ url, audiences: [flag('client-id') ?? ''], certificateAuthority }),
    claimMappings: present({
      username: { claim, prefix: prefix === '-' ? '' : prefix },
      groups: groups ? { claim: groups, prefix: flag('groups-prefix') ?? '' } : undefined,
    }),
    claimValidationRules: required.map(([name = '', requiredValue = '']) => ({ claim: name, requiredValue })),
  });
}

function anonymousOf(scope: Scope, closed: boolean): Json | undefined {
  const own = scope.get('kube_apiserver_use_authentication_config_file')
    ? scope.peek('kube_apiserver_authentication_config_anonymous')
    : undefined;
  const limited = own ? !own.enabled || own.conditions.length > 0 : closed;
  const hidesClusterInfo = scope.get('remove_anonymous_access');
  if (!limited && !hidesClusterInfo) return undefined;
  const paths = new Set([
    ...HEALTH_PATHS,
    // Beside the health checks and cluster-info, it is all that RBAC grants to anonymous users.
    ...(limited ? [] : ['/version']),
    ...(hidesClusterInfo ? [] : [CLUSTER_INFO]),
    ...(own?.enabled ? own.conditions.map(({ path }) => path) : []),
  ]);
  return { enabled: true, conditions: [...paths].map((path) => ({ path })) };
}

/** Moves authentication into a file where the user asks for one, or where only a file can close the API in part. */
export function withAuthenticationFile(
  scope: Scope,
  cluster: ClusterSpec,
  settings: ComponentSettings,
): ComponentSettings {
  const { flags } = settings;
  const closed = /^false$/i.test(String(flags['anonymous-auth'] ?? scope.get('kube_api_anonymous_auth')));
  const ownFile = scope.get('kube_apiserver_use_authentication_config_file');
  if (!closed && !ownFile && !scope.get('remove_anonymous_access')) return settings;
  const { kubernetes = DEFAULT_KUBERNETES } = cluster.versions;
  // Such a cluster can only be adopted, and its API server knows nothing between open and closed.
  if (!ownFile && supportOf(kubernetes) === 'adoptable')
    return combine(settings, closed && { flags: { 'anonymous-auth': 'false' } });
  if ('authentication-config' in flags) {
    const message = 'The flag authentication-config names a file of yours, and Keelson has to write one too.';
    scope.refuse(
      ['kube_api_anonymous_auth', 'kube_apiserver_use_authentication_config_file', 'cluster_config'],
      message,
      'Move its issuers to kube_apiserver_authentication_config_jwt.',
    );
  }
  const anonymous = anonymousOf(scope, closed);
  const issuers = 'oidc-issuer-url' in flags && !ownFile ? [issuerOf(scope, flags)] : [];
  const version = scope.get('kube_apiserver_authentication_config_api_version');
  const document = present({
    apiVersion: `apiserver.config.k8s.io/${version}`,
    kind: 'AuthenticationConfiguration',
    jwt: ownFile ? scope.get('kube_apiserver_authentication_config_jwt') : issuers,
    anonymous,
  });
  const kept = Object.entries(flags).filter(([name]) => name !== 'anonymous-auth' && !name.startsWith('oidc-'));
  const gates = [flags['feature-gates'] ?? [], 'AnonymousAuthConfigurableEndpoints=true'].flat().join(',');
  return combine(
    { ...settings, flags: Object.fromEntries(kept) },
    configFile('authentication-config', `${CONFIG_DIR}/apiserver-authentication-config-${version}.yaml`, document),
    // It is on by default from 1.32.
    anonymous !== undefined && minorOf(kubernetes) === '1.31' && { flags: { 'feature-gates': gates } },
  );
}
