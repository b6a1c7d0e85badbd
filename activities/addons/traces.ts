import type { Trace } from '../../cluster/addons/inherited.ts';
import type { Kubectl } from './site.ts';

/** As a table, which the server prints, so that a large cluster's objects need not travel whole. */
export async function readTraces(api: Kubectl, resources: Trace['resource'][]): Promise<Trace[]> {
  const lists = resources.map(async (resource) => {
    const table = await api.run(`list each ${resource}`, ['get', resource, '--all-namespaces', '--no-headers']);
    return (table.match(/^\S.*/gm) ?? []).map((row): Trace => {
      const [first = '', second = ''] = row.split(/\s+/);
      return resource === 'customresourcedefinition' || resource === 'runtimeclass'
        ? { resource, name: first }
        : { resource, namespace: first, name: second };
    });
  });
  return (await Promise.all(lists)).flat();
}
