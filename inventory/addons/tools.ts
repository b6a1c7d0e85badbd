import type { ToolName, ToolSpec } from '../../cluster/addons/tools.ts';
import { KUBERNETES } from '../../cluster/layout.ts';
import type { Spec } from '../../cluster/spec.ts';
import type { Scope } from '../scope.ts';
import { sourceOf, TOOL_SOURCES } from '../spec/downloads.ts';

/** On a control plane, with the certificate that its API server shows to etcd. */
function calicoEnvironment(scope: Scope, { hosts }: Spec): Record<string, string> {
  if (scope.get('calico_datastore') === 'kdd')
    return { DATASTORE_TYPE: 'kubernetes', KUBECONFIG: KUBERNETES.adminKubeconfig };
  const members = hosts.filter(({ roles }) => roles.etcd).map(({ accessAddress }) => accessAddress);
  return {
    DATASTORE_TYPE: 'etcdv3',
    ETCD_ENDPOINTS: members
      .map((address) => `https://${address.includes(':') ? `[${address}]` : address}:2379`)
      .join(','),
    ETCD_CA_CERT_FILE: `${KUBERNETES.pki}/etcd/ca.crt`,
    ETCD_CERT_FILE: `${KUBERNETES.pki}/apiserver-etcd-client.crt`,
    ETCD_KEY_FILE: `${KUBERNETES.pki}/apiserver-etcd-client.key`,
  };
}

export function toolOf(scope: Scope, name: ToolName): ToolSpec {
  const names = TOOL_SOURCES[name];
  return { name, version: scope.get(names.version), source: sourceOf(scope, names) };
}

export function toolsOf(scope: Scope, spec: Spec): ToolSpec[] {
  const listed = scope.get('keelson_tools');
  const wants = (name: ToolName): boolean =>
    listed?.includes(name) ?? (scope.has(TOOL_SOURCES[name].version) || scope.has(TOOL_SOURCES[name].url));
  const tools: ToolSpec[] = [];
  if (scope.get('helm_enabled') || listed?.includes('helm')) tools.push(toolOf(scope, 'helm'));
  if (wants('crictl')) tools.push(toolOf(scope, 'crictl'));
  if (wants('nerdctl')) {
    const snapshotter = scope.get('nerdctl_snapshotter');
    tools.push({ ...toolOf(scope, 'nerdctl'), settings: snapshotter === undefined ? {} : { snapshotter } });
  }
  if (wants('calicoctl') && (listed || scope.get('kube_network_plugin') === 'calico')) {
    const tool = toolOf(scope, 'calicoctl');
    tools.push({
      ...tool,
      version: tool.version ?? scope.get('calico_version'),
      settings: calicoEnvironment(scope, spec),
    });
  }
  return tools;
}
