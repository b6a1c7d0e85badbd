/** The containers in any objects, wherever their kinds keep them. */
import { isObject, type Json, type JsonObject } from '../json.ts';
import { imageNamed, parseImage } from './image-name.ts';

const LISTS = ['containers', 'initContainers'];

function containersIn(value: Json): JsonObject[] {
  if (Array.isArray(value)) return value.flatMap(containersIn);
  if (!isObject(value) || value.kind === 'CustomResourceDefinition') return [];
  return Object.entries(value).flatMap(([key, inner]) =>
    LISTS.includes(key) && Array.isArray(inner)
      ? inner.filter(isObject).filter(({ image }) => typeof image === 'string' && parseImage(image))
      : containersIn(inner),
  );
}

/** Without a policy, the API server chooses by the tag. */
function alwaysPulls({ image, imagePullPolicy }: JsonObject): boolean {
  return imagePullPolicy ? imagePullPolicy === 'Always' : imageNamed(String(image)).tag === 'latest';
}

export function imagesIn(objects: JsonObject[]): string[] {
  return containersIn(objects).map(({ image }) => String(image));
}

export function alwaysPulledIn(objects: JsonObject[]): string[] {
  return [
    ...new Set(
      containersIn(objects)
        .filter(alwaysPulls)
        .map(({ image }) => String(image)),
    ),
  ];
}

/** With no registry, a container that insists on a pull would never start. */
export function withoutPulls(objects: JsonObject[]): JsonObject[] {
  const copy = structuredClone(objects);
  for (const container of containersIn(copy).filter(alwaysPulls)) container.imagePullPolicy = 'IfNotPresent';
  return copy;
}
