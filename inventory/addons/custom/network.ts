import type { Chart } from '../../../cluster/addons/addon.ts';
import { assertion } from '../../checks/members.ts';
import type { Scope } from '../../scope.ts';
import { turnOn, type AddonReader } from '../turn-on.ts';
import { chartOf } from './chart.ts';
import { isUrl, manifestAt } from './files.ts';

function networkChartOf(scope: Scope, release: string): Chart | undefined {
  scope.needs('custom_cni_chart_release_name', 'custom_cni_chart_ref');
  const [ref, alias] = [scope.peek('custom_cni_chart_ref'), scope.peek('custom_cni_chart_repository_name')];
  if (ref === undefined) return undefined;
  // As with Helm, the repository counts only if the reference begins with its name.
  const inRepository = alias !== undefined && ref.startsWith(`${alias}/`);
  if (inRepository) scope.needs('custom_cni_chart_repository_name', 'custom_cni_chart_repository_url');
  const uses = inRepository || !ref.includes('/');
  const name = inRepository ? ref.slice(alias.length + 1) : undefined;
  const entry = {
    release,
    namespace: scope.get('custom_cni_chart_namespace'),
    chart: name ?? scope.get('custom_cni_chart_ref') ?? '',
    repository: uses ? scope.get('custom_cni_chart_repository_url') : undefined,
    version: scope.get('custom_cni_chart_version'),
    values: scope.get('custom_cni_chart_values'),
    username: scope.get('custom_cni_chart_repository_username'),
    password: scope.get('custom_cni_chart_repository_password'),
  };
  const repository = uses ? scope.peek('custom_cni_chart_repository_url') : undefined;
  return chartOf(scope, 'custom_cni_chart_ref', entry, { chart: name ?? ref, repository });
}

export const customNetworkOf: AddonReader = (scope, spec) => {
  if (scope.get('kube_network_plugin') !== 'custom_cni') return [];
  const [release, names] = [scope.peek('custom_cni_chart_release_name'), scope.peek('custom_cni_manifests')];
  const settings = { namespace: 'kube-system', manifests: [], objects: [] };
  if (release !== undefined) {
    if (names.length > 0) {
      const message = 'custom_cni_manifests has no effect beside a chart, in Kubespray either.';
      scope.report('warning', 'custom_cni_manifests', message, 'Remove one of them.');
    }
    const chart = networkChartOf(scope, release);
    return turnOn('custom-cni', chart?.version ?? '', { ...settings, chart });
  }
  if (names.length === 0) {
    const message = 'kube_network_plugin is custom_cni, and custom_cni_manifests is empty.';
    const remedy = 'List its manifests, or set custom_cni_chart_release_name.';
    scope.report(assertion(spec), 'kube_network_plugin', message, remedy);
  }
  const manifests = names.flatMap((name, index) =>
    isUrl(name)
      ? [{ url: scope.get('custom_cni_manifests')[index] ?? '' }]
      : manifestAt(scope, 'custom_cni_manifests', name, true),
  );
  return turnOn('custom-cni', '', { ...settings, manifests });
};
