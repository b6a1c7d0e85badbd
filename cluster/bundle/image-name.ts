import { Refused } from '../problem.ts';

export interface ImageName {
  registry: string;
  path: string;
  /** `latest` if the name has neither this nor a digest. */
  tag?: string;
  digest?: string;
}

const NAME = /^(?:([\w.:[\]-]+)\/)?([a-z\d][a-z\d._/-]*)(?::(\w[\w.-]{0,127}))?(?:@(sha256:[\da-f]{64}))?$/;

/** Reads a name as runtimes do: a first part is a registry only if it looks like a host. */
export function parseImage(name: string): ImageName | undefined {
  const [, first, rest, tag, digest] = NAME.exec(name) ?? [];
  if (rest === undefined) return undefined;
  const isHost = first !== undefined && (/[.:A-Z]/.test(first) || first === 'localhost');
  const registry = isHost && first !== 'index.docker.io' ? first : 'docker.io';
  const path = isHost || first === undefined ? rest : `${first}/${rest}`;
  return {
    registry,
    path: registry === 'docker.io' && !path.includes('/') ? `library/${path}` : path,
    tag: tag ?? (digest === undefined ? 'latest' : undefined),
    digest,
  };
}

export function imageNamed(name: string): ImageName {
  const image = parseImage(name);
  if (!image) throw new Refused(`${JSON.stringify(name)} is not the name of an image.`);
  return image;
}

export function repositoryOf(name: string): string {
  const { registry, path } = imageNamed(name);
  return `${registry}/${path}`;
}

/** The name that a runtime keeps it under. Beside a digest, a tag counts for nothing. */
export function fullName(name: string): string {
  const { tag, digest } = imageNamed(name);
  return `${repositoryOf(name)}${digest === undefined ? `:${tag}` : `@${digest}`}`;
}
