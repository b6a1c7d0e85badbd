import { aptEntry } from '../../cluster/adoption/packages/repository.ts';
import * as is from './kinds.ts';
import { optional } from './variable.ts';

const entry = is.parsedBy('a line such as "deb https://mirror/v1.33/deb/ /"', (text) => aptEntry(text) && text);

export const PACKAGES = {
  kubernetes_repository: optional(
    is.record({ repo_url: entry.schema, gpg_url: is.url.schema.nullish() }),
    "The apt repository of an adopted cluster's packages. By default, the hosts' own, with each minor in turn.",
  ),
};
