/** How a host's tools differ from the inventory's. */
import { kubesprayOf } from '../adoption/kubespray/remembered.ts';
import type { Component } from '../components.ts';
import { driftOf } from '../drift.ts';
import type { Observation } from '../facts.ts';
import type { Change } from '../plan.ts';
import { runtimeOf } from '../runtimes/table.ts';
import { isNode, type NodeScope } from '../scope.ts';
import { isWithheld } from '../take-over.ts';
import { TOOL_NAMES, TOOLS, type ToolName, type ToolSpec } from './tools.ts';

export interface ToolDrift {
  install: { tool: ToolSpec; version: string }[];
  remove: ToolName[];
  settings: Component;
}

/** Those of the wanted that Kubespray put on this host, and that stay its own. */
export function withheldTools({ cluster, host }: NodeScope, tools: ToolSpec[], seen?: Observation): ToolName[] {
  const asked = tools.map(({ name }) => name).filter((name) => kubesprayOf(host)?.tools.includes(name));
  return asked.filter((name) => isWithheld(cluster, name) && !seen?.programs[name]);
}

export function toolDrift(scope: NodeScope, tools: ToolSpec[], seen?: Observation): ToolDrift {
  const { host, release } = scope;
  const theirs = withheldTools(scope, tools, seen);
  const wanted = tools.filter(
    ({ name }) =>
      !theirs.includes(name) &&
      (TOOLS[name].everyNode ? isNode(host) : host.roles.controlPlane) &&
      (name !== 'nerdctl' || runtimeOf(host).name === 'containerd'),
  );
  return {
    install: wanted.flatMap((tool) => {
      const has = seen?.programs[tool.name];
      // crictl speaks the runtime interface of its own minor, so it follows an upgrade.
      const stays = tool.name === 'crictl' ? undefined : has?.version;
      const version = tool.version ?? stays ?? TOOLS[tool.name].defaultVersion(release.kubernetes);
      return has?.version === version && !has.replaced ? [] : [{ tool, version }];
    }),
    remove: TOOL_NAMES.filter((name) => seen?.programs[name] && !wanted.some((tool) => tool.name === name)),
    settings: {
      name: 'tool-settings',
      programs: [],
      files: wanted.flatMap(({ name, settings = {} }) => TOOLS[name].files?.(scope, settings) ?? []),
    },
  };
}

export function toolChanges(scope: NodeScope, tools: ToolSpec[], seen: Observation): Change[] {
  const { install, remove, settings } = toolDrift(scope, tools, seen);
  const { files } = driftOf(settings, scope.release, seen);
  const actions = [
    ...install.map(({ tool, version }) => `install ${tool.name} ${version}`),
    ...remove.map((name) => `remove ${name}`),
    ...files.map(({ path, wanted }) => `${wanted ? 'write' : 'remove'} ${path}`),
  ];
  return actions.length === 0
    ? []
    : [{ host: scope.host.name, action: actions.join(', '), reason: 'its tools differ from the inventory' }];
}
