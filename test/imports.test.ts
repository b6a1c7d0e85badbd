import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { expect, test } from 'vitest';

const ROOT = join(import.meta.dirname, '..');
const { include } = JSON.parse(readFileSync(join(ROOT, 'tsconfig.json'), 'utf8')) as { include: string[] };

/** Those that load a module. The compiler removes the imports of types. */
function importsOf(file: string): string[] {
  const statements = readFileSync(file, 'utf8').matchAll(/^(?:import|export) (?!type )[\w\s{},*$]*'(\.[^']+)';$/gm);
  return [...statements].map(([, path]) => join(dirname(file), path!));
}

// In a cycle, whether a table is filled when it is read depends on which module a program loads first.
test('no module imports itself, by any way round', () => {
  const cycles: string[] = [];
  const seen = new Set<string>();
  const visit = (file: string, way: string[]): void => {
    if (way.includes(file))
      cycles.push([...way.slice(way.indexOf(file)), file].map((one) => relative(ROOT, one)).join(' > '));
    if (seen.has(file)) return;
    seen.add(file);
    for (const next of importsOf(file)) visit(next, [...way, file]);
  };
  for (const folder of include) {
    const names = readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' });
    for (const name of names.filter((one) => one.endsWith('.ts'))) visit(join(ROOT, folder, name), []);
  }
  expect(importsOf(join(ROOT, 'cluster/planner/plan.ts'))).not.toEqual([]);
  expect(cycles).toEqual([]);
});
