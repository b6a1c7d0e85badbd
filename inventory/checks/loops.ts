import type { Json } from '../../cluster/json.ts';
import { Refused } from '../../cluster/problem.ts';
import { FactsNeeded } from '../ansible/inventory.ts';
import type { Scope } from '../scope.ts';
import { leavesOf } from '../sealing.ts';

/** Quoted text is left out: a `password` lookup often has its own variable's name in its path, and makes a file. */
function namesIn(raw: Json): string[] {
  const templates = leavesOf(raw).filter(({ leaf }) => /\{[{%]/.test(leaf));
  return templates.flatMap(({ leaf }) => leaf.replace(/'[^']*'|"[^"]*"/g, '').match(/(?<![\w.])[A-Za-z_]\w*/g) ?? []);
}

/** What remains once every variable that needs none of the remaining ones has been taken away. */
function leadingToLoops(needs: Map<string, Set<string>>): string[] {
  const neededBy = new Map([...needs.keys()].map((name): [string, string[]] => [name, []]));
  for (const [name, needed] of needs) for (const one of needed) neededBy.get(one)?.push(name);
  const clear = new Set([...needs.keys()].filter((name) => needs.get(name)?.size === 0));
  for (const name of clear) {
    for (const user of neededBy.get(name) ?? []) {
      needs.get(user)?.delete(name);
      if (needs.get(user)?.size === 0) clear.add(user);
    }
  }
  return [...needs.keys()].filter((name) => !clear.has(name));
}

/** A variable that refers to itself is refused even if nothing reads it yet. Any other fault waits until it is read. */
export function checkLoops({ source, reader }: Scope): void {
  const { uses } = source.definitions;
  const needs = [...uses].map(([name, places]): [string, Set<string>] => [
    name,
    new Set([...places.keys()].flatMap(({ raw }) => namesIn(raw)).filter((one) => uses.has(one))),
  ]);
  for (const name of leadingToLoops(new Map(needs))) {
    for (const { host } of uses.get(name)?.values() ?? []) {
      try {
        source.inventory.value(host, name);
      } catch (error) {
        if (error instanceof FactsNeeded) continue;
        if (!(error instanceof Refused)) throw error;
        for (const problem of error.problems.filter(({ message }) => message.includes('it refers to itself')))
          reader.findings.add(problem, `evaluating ${name}`);
      }
    }
  }
}
