/** `kubectl get --raw`. */
import { NotSimulated } from '../../program.ts';
import type { Api } from '../client.ts';
import { apiVersionOf } from '../kinds.ts';
import { ApiError, type ApiObject } from '../objects.ts';

const RESOURCE = /^\/(?:api|apis\/([^/]+))\/v\w+(?:\/namespaces\/([^/]+))?\/([^/]+)(?:\/([^/]+))?$/;

const texts = new WeakMap<ApiObject, string>();

/** The items of a list do not say their kind. */
function asItem(object: ApiObject): string {
  if (!texts.has(object)) texts.set(object, JSON.stringify({ ...object, apiVersion: undefined, kind: undefined }));
  return texts.get(object)!;
}

export function readRaw(api: Api, path: string): string {
  const { pathname, searchParams } = new URL(path, 'https://kubernetes');
  if (/^\/(readyz|livez|healthz)$/.test(pathname)) {
    if (!api.ready()) throw new ApiError(500, '[-]etcd failed: reason withheld');
    return 'ok';
  }
  if (pathname === '/metrics') return '# TYPE apiserver_requested_deprecated_apis gauge\n';
  const [, group = '', namespace, plural, name] = RESOURCE.exec(pathname) ?? [];
  if (plural === undefined) throw new NotSimulated(`kubectl get --raw ${path}`);
  const resource = `${plural}.${group}`;
  if (name !== undefined) return JSON.stringify(api.get(resource, name, namespace));
  const [labels, fields] = ['labelSelector', 'fieldSelector'].map((key) => searchParams.get(key) ?? undefined);
  const items = api.list(resource, { namespace, labels, fields }).map(asItem);
  const kind = api.kindOf(resource);
  return `{"kind":"${kind.kind}List","apiVersion":"${apiVersionOf(kind)}","items":[${items.join()}]}\n`;
}
