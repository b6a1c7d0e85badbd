/** Where the pods of these add-ons run. */
import type { JsonObject } from '../../json.ts';
import type { PatchObject } from '../patch.ts';

export interface Placement {
  nodeSelector: Record<string, string>;
  tolerations: JsonObject[];
}

/** In place of the maker's, as in Kubespray. */
export function placed({ nodeSelector, tolerations }: Placement): PatchObject {
  return {
    nodeSelector: Object.keys(nodeSelector).length > 0 ? () => nodeSelector : null,
    tolerations: tolerations.length > 0 ? () => tolerations : null,
  };
}
