/** What an adopted host has in its commands and files that the inventory does not explain. */
import type { Observation } from '../facts.ts';
import { same } from '../json.ts';
import { keptSettings } from '../planner/describe.ts';
import type { NodeScope } from '../scope.ts';
import type { HostSpec } from '../spec.ts';
import { fromYaml } from '../yaml.ts';
import { RUNTIME_CONFIG } from './components.ts';
import { hasLooseFiles, isLeft, isToml, readToml } from './left-files.ts';
import { flagsIn } from './meaning.ts';
import { unexplainedInRuntime } from './runtime.ts';

/** Flags that kubeadm and its unit give every kubelet, or that name the host. */
const USUAL_FLAGS = [
  ...['--bootstrap-kubeconfig', '--kubeconfig', '--config', '--node-ip', '--hostname-override'],
  ...['--pod-infra-container-image', '--container-runtime-endpoint'],
];

export function unexplainedFlags(host: HostSpec, command: string[] = []): Record<string, string> {
  const explained = [...USUAL_FLAGS, ...Object.keys(flagsIn(host.settings.kubelet.args))];
  return Object.fromEntries(Object.entries(flagsIn(command)).filter(([flag]) => !explained.includes(flag)));
}

function keptFiles(seen: Observation): string[] {
  return Object.entries(seen.files)
    .filter(([name]) => isLeft(name, seen) && hasLooseFiles(name))
    .flatMap(([, files]) => Object.entries(files))
    .filter(([path, { applied, live }]) => !isToml(path) && live && !same(fromYaml(applied), fromYaml(live.content)))
    .map(([path]) => `${path} is not what Keelson would write. It is kept until the inventory changes what is in it.`);
}

export function keptSinceAdoption(scope: NodeScope, seen: Observation): string[] {
  if (seen.adoption === undefined) return [];
  const runtime = isLeft('containerd', seen) ? seen.files.containerd?.[RUNTIME_CONFIG]?.live : undefined;
  return [
    ...keptSettings("The kubelet's command", unexplainedFlags(scope.host, seen.kubeletCommand)),
    ...keptSettings(
      'containerd',
      runtime ? unexplainedInRuntime(scope, readToml(RUNTIME_CONFIG, runtime.content)) : {},
    ),
    ...keptFiles(seen),
  ];
}
