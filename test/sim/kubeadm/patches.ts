import { merge, type JsonObject } from '../../../cluster/json.ts';
import { keyed, unkeyed } from '../../../cluster/keyed.ts';
import { withoutNulls } from '../../../cluster/settings.ts';
import { NotSimulated } from '../program.ts';
import { documentsIn, fail, type Run } from './run.ts';

/** A strategic patch merges lists of named items, and replaces a command whole. */
function strategic(document: JsonObject, patch: JsonObject): JsonObject {
  if (/"(command|\$patch)":|null/.test(JSON.stringify(patch)))
    throw new NotSimulated('a strategic patch that deletes, or sets a command');
  return unkeyed(merge(keyed(document), keyed(patch)));
}

/** Applies the folder's files named `target[suffix][+type].yaml` or `.json`, in the order of their names. */
export function patched(run: Run, folder: string | undefined, target: string, document: JsonObject): JsonObject {
  if (folder === undefined) return document;
  if (!run.host.disk.stat(run.call.path(folder))) fail(`could not list patch files for path "${folder}"`);
  let result = document;
  for (const name of run.list(folder).filter((one) => one.startsWith(target) && /\.(yaml|json)$/.test(one))) {
    const type = /\+(\w+)\.\w+$/.exec(name)?.[1] ?? 'strategic';
    if (type === 'json') throw new NotSimulated("kubeadm's patches of the type json");
    if (type !== 'merge' && type !== 'strategic') fail(`unknown patch type "${type}" in file name "${name}"`);
    for (const patch of documentsIn(run.text(`${folder}/${name}`) ?? ''))
      result = type === 'merge' ? withoutNulls(merge(result, patch)) : strategic(result, patch);
    run.say(`[patches] Applied patch of type "${type}" to target "${target}"`);
  }
  return result;
}
