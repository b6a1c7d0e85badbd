/** Fits a host's runtime to what its operating system ships. */
import { same } from '../../cluster/json.ts';
import { runtimeOf } from '../../cluster/runtimes/table.ts';
import { isNode } from '../../cluster/scope.ts';
import type { HostSettings, HostSpec, Spec } from '../../cluster/spec.ts';
import type { System } from '../../cluster/systems/system.ts';
import { systemOf } from '../../cluster/systems/table.ts';
import { HostScope, type Scope } from '../scope.ts';
import { USUAL_LOG_OPTIONS } from '../variables/runtime-others.ts';

function fitted(scope: Scope, host: HostSpec, { family }: System, binDir: string): HostSettings {
  const { settings } = host;
  const { runtime = { extras: [] } } = settings;
  if (family === 'suse' && runtime.docker) {
    // SUSE's package sets them in daemon.json, and dockerd does not start with both.
    const asked = scope.peek('docker_log_opts');
    if (asked.length > 0 && !same(asked, USUAL_LOG_OPTIONS.split(' '))) {
      const message = 'docker_log_opts has no effect on SUSE, in Kubespray either.';
      scope.report('warning', 'docker_log_opts', message, 'Set log-opts in /etc/docker/daemon.json there.');
    }
    return { ...settings, runtime: { ...runtime, docker: { ...runtime.docker, logArgs: [] } } };
  }
  const hasRivalShim = (family === 'flatcar' || family === 'coreos') && binDir !== '/usr/local/bin';
  return hasRivalShim && runtimeOf(host).name === 'containerd'
    ? { ...settings, runtime: { ...runtime, hasRivalShim } }
    : settings;
}

export function fitRuntimesToSystems({ reader, source }: Scope, { cluster, hosts }: Spec): void {
  // Hosts that shared their settings go on doing so.
  const made = new Map<System, Map<HostSettings, HostSettings>>();
  for (const host of hosts.filter(isNode)) {
    const machine = source.machines?.get(host.name);
    const system = machine && systemOf(machine.os);
    if (system === undefined) continue;
    const known = made.get(system) ?? new Map<HostSettings, HostSettings>();
    const settings = known.get(host.settings) ?? fitted(new HostScope(reader, host.name), host, system, cluster.binDir);
    made.set(system, known.set(host.settings, settings));
    host.settings = settings;
  }
}
