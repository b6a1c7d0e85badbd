/** The settings of Calico's pods. */
import type {
  CalicoSettings,
  ControllersSettings,
  NodeSettings,
  TyphaSettings,
} from '../../../cluster/addons/calico/settings.ts';
import { patched, type Image } from '../../../cluster/addons/patch.ts';
import type { JsonObject } from '../../../cluster/json.ts';
import type { Scope } from '../../scope.ts';

function resourcesOf(scope: Scope, part: 'calico_node' | 'calico_policy_controller'): JsonObject {
  const amounts = (bound: 'requests' | 'limit'): JsonObject | undefined => {
    const given = (['cpu', 'memory'] as const)
      .map((resource) => [resource, scope.get(`${part}_${resource}_${bound}`)] as const)
      .filter(([, amount]) => amount !== '0');
    return given.length > 0 ? Object.fromEntries(given) : undefined;
  };
  return patched({}, { requests: amounts('requests'), limits: amounts('limit') });
}

/** calico-node would not start with a range for a default pool, and with a pool in place the rest mean nothing. */
function extraEnvironmentOf(scope: Scope): Record<string, string> {
  const entries = Object.entries(scope.get('calico_node_extra_envs')).filter(([name]) => {
    if (!/^CALICO_IPV[46]POOL_/.test(name)) return true;
    const message = `${name} has no effect, in Kubespray either: calico-node makes no pool of its own.`;
    scope.report('warning', 'calico_node_extra_envs', message, 'Use calico_pool_cidr and its relatives.');
    return false;
  });
  return Object.fromEntries(entries.map(([name, value]) => [name, String(value)]));
}

export function nodeOf(scope: Scope): NodeSettings {
  const metrics = scope.get('calico_felix_prometheusmetricsenabled');
  return {
    detection: { ipv4: scope.get('calico_ip_auto_method'), ipv6: scope.get('calico_ip6_auto_method') },
    routesFromNodeAddress: scope.get('calico_use_default_route_src_ipaddr'),
    nftables: scope.get('calico_nftable_mode') === 'Enabled',
    metricsPort: metrics ? scope.get('calico_felix_prometheusmetricsport') : undefined,
    environment: {
      CALICO_STARTUP_LOGLEVEL: scope.get('calico_node_startup_loglevel'),
      FELIX_CHAININSERTMODE: scope.get('calico_felix_chaininsertmode'),
      FELIX_DEFAULTENDPOINTTOHOSTACTION: scope.get('calico_endpoint_to_host_action'),
      FELIX_HEALTHHOST: scope.get('calico_healthhost'),
      FELIX_IPTABLESBACKEND: scope.get('calico_iptables_backend'),
      FELIX_IPTABLESLOCKTIMEOUTSECS: scope.get('calico_iptables_lock_timeout_secs'),
      FELIX_LOGSEVERITYSCREEN: scope.get('calico_loglevel'),
      FELIX_MTUIFACEPATTERN: scope.get('calico_felix_mtu_iface_pattern'),
      FELIX_PROMETHEUSGOMETRICSENABLED: scope.get('calico_felix_prometheusgometricsenabled'),
      FELIX_PROMETHEUSPROCESSMETRICSENABLED: scope.get('calico_felix_prometheusprocessmetricsenabled'),
      FELIX_USAGEREPORTINGENABLED: scope.get('calico_usage_reporting'),
      FELIX_VXLANPORT: scope.get('calico_vxlan_port'),
      FELIX_VXLANVNI: scope.get('calico_vxlan_vni'),
    },
    extraEnvironment: extraEnvironmentOf(scope),
    nodeSelector: scope.get('calico_ds_nodeselector'),
    resources: resourcesOf(scope, 'calico_node'),
    probeSeconds: {
      liveness: scope.get('calico_node_livenessprobe_timeout'),
      readiness: scope.get('calico_node_readinessprobe_timeout'),
    },
  };
}

export function controllersOf(scope: Scope): ControllersSettings | undefined {
  if (!scope.get('enable_network_policy')) return undefined;
  return {
    logLevel: scope.get('calico_policy_controller_log_level'),
    nodeSelector: scope.get('calico_policy_controller_deployment_nodeselector'),
    tolerations: scope.get('policy_controller_extra_tolerations'),
    resources: resourcesOf(scope, 'calico_policy_controller'),
  };
}

export function typhaOf(scope: Scope): TyphaSettings | undefined {
  if (!scope.get('typha_enabled')) return undefined;
  return {
    replicas: scope.get('typha_replicas'),
    secure: scope.get('typha_secure'),
    leastConnections: scope.get('typha_max_connections_lower_limit'),
    metricsPort: scope.get('typha_prometheusmetricsenabled') ? scope.get('typha_prometheusmetricsport') : undefined,
  };
}

export function imagesOf(scope: Scope): CalicoSettings['images'] {
  const image = (part: 'cni' | 'policy' | 'typha' | 'apiserver'): Image => {
    const version = scope.get(`calico_${part}_version`);
    return {
      repository: scope.get(`calico_${part}_image_repo`),
      tag: scope.get(`calico_${part}_image_tag`) ?? (version && `v${version}`),
    };
  };
  return {
    node: { repository: scope.get('calico_node_image_repo'), tag: scope.get('calico_node_image_tag') },
    cni: image('cni'),
    controllers: image('policy'),
    typha: image('typha'),
    apiServer: image('apiserver'),
    ctl: { repository: scope.get('keelson_calico_ctl_image_repo') },
  };
}
