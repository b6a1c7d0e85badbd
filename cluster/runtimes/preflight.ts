import type { Observation } from '../facts.ts';
import type { Findings } from '../planner/findings.ts';
import type { HostSpec } from '../spec.ts';
import { hasDockerReleases } from './docker-packages.ts';
import { runtimeOf, RUNTIMES, runtimeVersionOn } from './table.ts';

/** For a host that is about to join. */
export function checkRunningRuntimes(host: HostSpec, seen: Observation, findings: Findings): void {
  const ours = runtimeOf(host);
  const runs = ({ units: [unit = ''] }: typeof ours): boolean => seen.activeUnits.includes(unit);
  if (runs(ours) && runtimeVersionOn(host, seen) === undefined) {
    const loss = ours.restartEndsPods ? ', and its containers stop' : '';
    findings.warn(
      `It already runs ${ours.title}. Keelson replaces its unit and configuration${loss}.`,
      undefined,
      host.name,
    );
  }
  const docker = host.settings.runtime?.docker;
  if (docker && Object.values(docker.versions).some(Boolean) && !hasDockerReleases(seen.machine, docker)) {
    const message = `docker_version and its relatives have no effect: ${seen.machine.os.name} has a Docker of its own.`;
    findings.warn(message, undefined, host.name);
  }
  // Docker runs on a containerd, so that one is no stranger beside it.
  const others = Object.values(RUNTIMES).filter(
    (one) => one !== ours && runs(one) && !(one.name === 'containerd' && runs(RUNTIMES.docker)),
  );
  for (const { title, name } of others.filter((one) => !(ours.name === 'docker' && one.name === 'containerd'))) {
    const remedy = `Stop it, or set \`container_manager: ${name}\`, if that is not the plan.`;
    findings.warn(`It runs ${title}, and its pods will run on ${ours.title} beside that.`, remedy, host.name);
  }
}
