/**
 * The kubelet and kube-proxy pass over a field that they do not know, with a line in a log that nobody reads. A cluster
 * works all the same, so these only warn.
 */
import { isObject, type JsonObject } from '../../cluster/json.ts';
import { older } from '../../cluster/releases.ts';
import { spellerFor } from '../checks/spelling.ts';
import { show } from '../reader.ts';
import type { Scope } from '../scope.ts';
import { at } from '../sealing.ts';

const names = (text: string): string[] => text.trim().split(/\s+/);

/** By the release that brought them. */
const LATER_KUBELET_FIELDS = {
  '1.29': 'imageMaximumGCAge',
  '1.30': 'containerLogMaxWorkers containerLogMonitorInterval podLogsDir',
  '1.31': 'failCgroupV1',
  '1.32': 'crashLoopBackOff.maxContainerRestartPeriod singleProcessOOMKill',
  '1.33':
    'imagePullCredentialsVerificationPolicy mergeDefaultEvictionSettings preloadedImagesVerificationAllowlist userNamespaces.idsPerPod',
  '1.36': 'memoryReservationPolicy tlsCurvePreferences',
  '1.37': 'defaultPodSysctls',
};

const KUBELET_FIELDS = names(`
  address allowedUnsafeSysctls authentication.anonymous.enabled authentication.webhook.cacheTTL
  authentication.webhook.enabled authentication.x509.clientCAFile authorization.mode
  authorization.webhook.cacheAuthorizedTTL authorization.webhook.cacheUnauthorizedTTL cgroupDriver cgroupRoot
  cgroupsPerQOS clusterDNS clusterDomain configMapAndSecretChangeDetectionStrategy containerLogMaxFiles
  containerLogMaxSize containerRuntimeEndpoint contentType cpuCFSQuota cpuCFSQuotaPeriod cpuManagerPolicy
  cpuManagerPolicyOptions cpuManagerReconcilePeriod enableContentionProfiling enableControllerAttachDetach
  enableDebugFlagsHandler enableDebuggingHandlers enableProfilingHandler enableServer enableSystemLogHandler
  enableSystemLogQuery enforceNodeAllocatable eventBurst eventRecordQPS evictionHard evictionMaxPodGracePeriod
  evictionMinimumReclaim evictionPressureTransitionPeriod evictionSoft evictionSoftGracePeriod failSwapOn featureGates
  fileCheckFrequency hairpinMode healthzBindAddress healthzPort httpCheckFrequency imageGCHighThresholdPercent
  imageGCLowThresholdPercent imageMinimumGCAge imageServiceEndpoint iptablesDropBit iptablesMasqueradeBit
  kernelMemcgNotification kubeAPIBurst kubeAPIQPS kubeReserved kubeReservedCgroup kubeletCgroups
  localStorageCapacityIsolation logging makeIPTablesUtilChains maxOpenFiles maxParallelImagePulls maxPods
  memoryManagerPolicy memorySwap.swapBehavior memoryThrottlingFactor nodeLeaseDurationSeconds nodeStatusMaxImages
  nodeStatusReportFrequency nodeStatusUpdateFrequency oomScoreAdj podCIDR podPidsLimit podsPerCore port
  protectKernelDefaults providerID qosReserved readOnlyPort registerNode registerWithTaints registryBurst
  registryPullQPS reservedMemory reservedSystemCPUs resolvConf rotateCertificates runOnce runtimeRequestTimeout
  seccompDefault serializeImagePulls serverTLSBootstrap showHiddenMetricsForVersion shutdownGracePeriod
  shutdownGracePeriodByPodPriority shutdownGracePeriodCriticalPods staticPodPath staticPodURL staticPodURLHeader
  streamingConnectionIdleTimeout syncFrequency systemCgroups systemReserved systemReservedCgroup tlsCertFile
  tlsCipherSuites tlsMinVersion tlsPrivateKeyFile topologyManagerPolicy topologyManagerPolicyOptions
  topologyManagerScope tracing volumePluginDir volumeStatsAggPeriod
  ${Object.values(LATER_KUBELET_FIELDS).join(' ')}`);

const KUBE_PROXY_FIELDS = names(`
  bindAddress bindAddressHardFail clientConnection clusterCIDR configSyncPeriod conntrack.maxPerCore conntrack.min
  conntrack.tcpBeLiberal conntrack.tcpCloseWaitTimeout conntrack.tcpEstablishedTimeout conntrack.udpStreamTimeout
  conntrack.udpTimeout detectLocal.bridgeInterface detectLocal.interfaceNamePrefix detectLocalMode enableProfiling
  featureGates healthzBindAddress hostnameOverride iptables.localhostNodePorts iptables.masqueradeAll
  iptables.masqueradeBit iptables.minSyncPeriod iptables.syncPeriod ipvs.excludeCIDRs ipvs.minSyncPeriod
  ipvs.scheduler ipvs.strictARP ipvs.syncPeriod ipvs.tcpFinTimeout ipvs.tcpTimeout ipvs.udpTimeout logging
  metricsBindAddress mode nftables.masqueradeAll nftables.masqueradeBit nftables.minSyncPeriod nftables.syncPeriod
  nodePortAddresses oomScoreAdj portRange showHiddenMetricsForVersion windowsRunAsService winkernel.enableDSR
  winkernel.forwardHealthCheckVip winkernel.networkName winkernel.rootHnsEndpointName winkernel.sourceVip`);

const KUBELET_MAPS = ['kubelet_config', 'kubelet_node_config_extra_args', 'kubelet_config_extra_args'] as const;

type MapName = (typeof KUBELET_MAPS)[number] | 'kubeproxy_config';

/** What is within a known field is not looked at. */
function unknownIn(config: JsonObject, known: string[], above: string[] = []): string[][] {
  return Object.entries(config).flatMap(([key, value]) => {
    const path = [...above, key];
    const name = path.join('.');
    if (value === null) return [];
    if (key.includes('.')) return [path];
    if (known.includes(name)) return [];
    if (!known.some((field) => field.startsWith(`${name}.`))) return [path];
    return isObject(value) ? unknownIn(value, known, path) : [];
  });
}

function holders(scope: Scope, maps: readonly MapName[], path: string[]): MapName[] {
  return maps.filter((map) => (at(scope.get(map), path) ?? null) !== null);
}

function checkKnown(scope: Scope, kind: string, config: JsonObject, known: string[], maps: readonly MapName[]): void {
  for (const path of unknownIn(config, known)) {
    const meant = spellerFor(known)(path.join('.'))?.meant;
    const nests = path.at(-1)?.includes('.');
    scope.report(
      'warning',
      holders(scope, maps, path),
      `A ${kind} has no field ${show(path.join('.'))}, so it has no effect.`,
      nests ? 'Write it as a map within a map.' : meant ? `Did you mean ${meant}?` : 'Correct it, or remove it.',
    );
  }
}

/** `kubernetes` is the release that the inventory asks for, if it names one. */
export function checkKubeletFields(scope: Scope, config: JsonObject, kubernetes: string | undefined): void {
  checkKnown(scope, 'KubeletConfiguration', config, KUBELET_FIELDS, KUBELET_MAPS);
  for (const [since, fields] of Object.entries(LATER_KUBELET_FIELDS)) {
    if (kubernetes === undefined || !older(kubernetes, since)) continue;
    for (const field of names(fields)) {
      const [map] = holders(scope, KUBELET_MAPS, field.split('.'));
      const message = `The kubelet's ${field} has no effect before Kubernetes ${since}.`;
      if (map) scope.report('warning', map, message, 'Remove it until then.');
    }
  }
}

export function checkKubeProxyFields(scope: Scope, config: JsonObject): void {
  checkKnown(scope, 'KubeProxyConfiguration', config, KUBE_PROXY_FIELDS, ['kubeproxy_config']);
}
