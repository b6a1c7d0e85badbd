import type { JsonObject } from '../json.ts';
import type { HostSpec, Release } from '../spec.ts';
import { containerd } from './containerd.ts';
import { crio } from './crio.ts';
import { docker } from './docker.ts';
import { extrasOf } from './extras.ts';
import { RUNTIME_PROGRAMS } from './programs.ts';
import type { Runtime } from './runtime.ts';
import type { RuntimeName, RuntimeProgram, RuntimeVersions } from './settings.ts';
import { runtimeVersion } from './versions.ts';

export const RUNTIMES: Record<RuntimeName, Runtime> = { containerd, crio, docker };

/** Every runtime's services, for a look at a host. */
export const RUNTIME_UNITS: string[] = Object.values(RUNTIMES).flatMap(({ units }) => units.map((u) => `${u}.service`));

/** Its name among the settings that cannot change. */
export const RUNTIME_SETTING = 'the container runtime (container_manager)';

export function runtimeOf({ settings: { runtime } }: Pick<HostSpec, 'settings'>): Runtime {
  return runtime?.crio ? crio : runtime?.docker ? docker : containerd;
}

export function criEndpoint(host: Pick<HostSpec, 'settings'>): string {
  return `unix://${runtimeOf(host).socket}`;
}

/** From a host's record. One that names none is from the time when all ran containerd. */
export function recordedRuntime(fixed: JsonObject): Runtime {
  return Object.values(RUNTIMES).find(({ name }) => name === fixed[RUNTIME_SETTING]) ?? containerd;
}

export function runtimeIsUp(host: HostSpec, { activeUnits }: { activeUnits: string[] }): boolean {
  return runtimeOf(host).units.every((unit) => activeUnits.includes(unit));
}

export function runtimeVersionOn(
  host: HostSpec,
  { programs }: { programs: Partial<Record<string, { version: string }>> },
): string | undefined {
  return programs[runtimeOf(host).program]?.version;
}

/** For a plan. Docker's own version is its package's. */
export function describeRuntime(host: HostSpec, release: Release): string {
  const { title, program } = runtimeOf(host);
  const version = program === 'containerd' ? release.containerd : runtimeVersion(program, release);
  return `${title}${program === 'criDockerd' ? ' and cri-dockerd' : ''} ${version}`;
}

/** The downloads that are started anew for each container or command. */
export function runtimeTools(host: HostSpec): (RuntimeProgram | 'runc')[] {
  const { tools, binaries } = runtimeOf(host);
  const lacking = extrasOf(host).filter(({ binary }) => !binaries.includes(binary));
  return [...tools, ...lacking.flatMap(({ programs }) => programs)];
}

export function runtimePrograms(host: HostSpec): (RuntimeProgram | 'runc' | 'containerd')[] {
  return [runtimeOf(host).program, ...runtimeTools(host)];
}

/** The parts of a release that this host's pods run on. */
export function runtimeVersionKeys(host: HostSpec): (keyof RuntimeVersions | 'runc' | 'containerd')[] {
  const keys = runtimePrograms(host).map((program) =>
    program === 'containerd' || program === 'runc' ? program : RUNTIME_PROGRAMS[program].version,
  );
  return [...new Set(keys)];
}

/** What a checkpoint keeps: files in the folder of programs, and the programs that they are. Kata's tree is too large. */
export function restorable(host: HostSpec): { binaries: string[]; programs: string[] } {
  const programs = runtimePrograms(host).filter((program) => program !== 'kata');
  const mains = programs.flatMap((one) => (one === 'containerd' || one === 'runc' ? [] : RUNTIME_PROGRAMS[one].main));
  return { binaries: [...new Set([...runtimeOf(host).binaries, ...mains])], programs };
}

/** Whether these changes to a host end the pods that run there. */
export function runtimeEndsPods(host: HostSpec, changes: { component: { name: string } }[]): boolean {
  const { restartEndsPods, component } = runtimeOf(host);
  return restartEndsPods && changes.some((change) => change.component.name === component);
}
