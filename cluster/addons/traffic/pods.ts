/** What the pods of these add-ons have in common: an image, and a place to run. */
import type { JsonObject } from '../../json.ts';
import { imageName, type Image, type PatchObject } from '../patch.ts';

export interface PinnedImage extends Image {
  digest?: string;
}

export interface Placement {
  nodeSelector: Record<string, string>;
  tolerations: JsonObject[];
}

export function pinnedName(image: PinnedImage, version: string): string {
  const name = imageName(image, `v${version}`);
  return image.digest === undefined ? name : `${name.replace(/@.*/, '')}@${image.digest}`;
}

/** In place of the maker's, as in Kubespray. */
export function placed({ nodeSelector, tolerations }: Placement): PatchObject {
  return {
    nodeSelector: Object.keys(nodeSelector).length > 0 ? () => nodeSelector : null,
    tolerations: tolerations.length > 0 ? () => tolerations : null,
  };
}
