/** How what is on a host differs from a component. */
import { changesToLeft, isLeft } from './adoption/left-files.ts';
import { versionOf, type Component } from './components.ts';
import type { Observation } from './facts.ts';
import type { HostFile, Program, Release } from './spec.ts';

export interface FileChange {
  path: string;
  /** Absent when the file is to go. */
  wanted?: HostFile;
  live?: string;
  cause: 'inventory' | 'edited';
  /** For a file of others' that is edited in place: Keelson's own rendering, and the one before if the two say it all. */
  merged?: { asked: HostFile; applied?: string };
}

export interface ComponentDrift {
  programs: Program[];
  files: FileChange[];
  /** An earlier change has not had its restart. */
  owed: boolean;
}

function fileChange(wanted: HostFile, known: Observation['files'][string]): FileChange[] {
  const { applied, live } = known[wanted.path] ?? {};
  const owned = (name: string | undefined, found: string): boolean => found.split(':').includes(name ?? 'root');
  const sameAccess =
    live !== undefined &&
    parseInt(live.mode, 8) === parseInt(wanted.mode, 8) &&
    owned(wanted.owner, live.owner) &&
    owned(wanted.group, live.group);
  if (sameAccess && live.content === wanted.content) return [];
  const edited = applied === wanted.content && live?.content !== applied;
  return [{ path: wanted.path, wanted, live: live?.content, cause: edited ? 'edited' : 'inventory' }];
}

export function driftOf(component: Component, release: Release, seen: Observation): ComponentDrift {
  const known = seen.files[component.name] ?? {};
  const dropped = Object.entries(known)
    .filter(([path]) => !component.files.some((file) => file.path === path))
    .map(([path]): FileChange => ({ path, cause: 'inventory' }));
  const programs = component.programs.filter((program) => {
    const installed = seen.programs[program];
    return installed?.version !== versionOf(program, release) || installed.replaced;
  });
  const files = [...component.files.flatMap((file) => fileChange(file, known)), ...dropped];
  return {
    programs,
    files: isLeft(component.name, seen) ? changesToLeft(component, seen, programs.length > 0, files) : files,
    owed: seen.owed.includes(component.name),
  };
}

export function hasDrifted({ programs, files, owed }: ComponentDrift): boolean {
  return programs.length > 0 || files.length > 0 || owed;
}
