import { INHERITABLE } from '../../cluster/addons/inherited.ts';
import { TOOL_NAMES } from '../../cluster/addons/tools.ts';
import { OTHER_PARTS } from '../../cluster/take-over.ts';
import type { Scope } from '../scope.ts';

const NAMES: string[] = [...OTHER_PARTS, ...INHERITABLE, ...TOOL_NAMES].sort();

export function takeOverOf(scope: Scope): string[] | undefined {
  const names = scope.get('keelson_take_over');
  for (const name of names.filter((one) => one !== 'all' && !NAMES.includes(one))) {
    const remedy = `Use all, or any of ${NAMES.join(', ')}.`;
    scope.refuse('keelson_take_over', `keelson_take_over has ${name}, which is nothing to take over.`, remedy);
  }
  return names.length > 0 ? names.toSorted() : undefined;
}
