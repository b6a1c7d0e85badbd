import { EXTRAS } from '../../cluster/runtimes/extras.ts';
import type { ExtraName } from '../../cluster/runtimes/settings.ts';
import { isNode } from '../../cluster/scope.ts';
import type { HostSpec } from '../../cluster/spec.ts';
import { turnOn, type AddonReader } from '../addons/turn-on.ts';

export function extrasInUse(hosts: HostSpec[]): { extra: ExtraName; everyNode: boolean }[] {
  const nodes = hosts.filter(isNode);
  return (Object.keys(EXTRAS) as ExtraName[]).flatMap((extra) => {
    const { length } = nodes.filter(({ settings }) => settings.runtime?.extras.includes(extra));
    return length === 0 ? [] : [{ extra, everyNode: length === nodes.length }];
  });
}

export const runtimeClassesOf: AddonReader = (scope, { hosts }) => {
  const classes = extrasInUse(hosts).map((one) => {
    if (one.extra !== 'kata' || !scope.get('kata_containers_qemu_overhead')) return one;
    const cpu = scope.get('kata_containers_qemu_overhead_fixed_cpu');
    return { ...one, overhead: { cpu, memory: scope.get('kata_containers_qemu_overhead_fixed_memory') } };
  });
  return classes.length === 0 ? [] : turnOn('runtime-classes', undefined, { classes });
};
