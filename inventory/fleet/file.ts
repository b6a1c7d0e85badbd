/** The fleet file's format. Every scalar is read as text, so that `1.30` is not the number 1.3. */
import { isNode, LineCounter, parseDocument } from 'yaml';
import { z } from 'zod';
import { secondsInPeriod } from '../../cluster/durations.ts';
import { Refused, type Problem } from '../../cluster/problem.ts';

const LONGEST_SOAK = 90 * 86_400;
const MOST_CLUSTERS = 500;
const LARGEST_FILE = 1_000_000;

function text(pattern: RegExp, expected: string): z.ZodString {
  return z.string({ error: `must be ${expected}` }).regex(pattern, `must be ${expected}`);
}

function mapOf<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  return z.strictObject(shape, { error: `must be a map with keys among: ${Object.keys(shape).join(', ')}` });
}

function listOf<Item extends z.ZodType>(item: Item): z.ZodArray<Item> {
  return z.array(item, { error: 'must be a list' }).min(1, 'must not be empty');
}

const name = text(/^[\p{L}\d][\p{L}\d._-]{0,62}$/u, 'up to 63 letters, digits, dots, dashes and underscores');
const path = text(/\S/, 'a path');
const to = text(/^v?\d+\.\d+(\.\d+)?$/, 'a version such as 1.34.3').transform((typed) => typed.replace(/^v/, ''));
const parallel = text(/^[1-9]\d{0,2}$/, 'a number from 1 to 999').transform(Number);
const soak = text(/^(0|\d+ ?[smhd])$/, 'a time with its unit, such as 90s, 30m, 12h or 2d')
  .transform((typed) => secondsInPeriod(typed) ?? 0)
  .refine((seconds) => seconds <= LONGEST_SOAK, 'must be at most 90d');

const cluster = z.preprocess(
  (entry) => (typeof entry === 'string' ? { inventory: entry } : entry),
  mapOf({
    name: name.optional(),
    inventory: z.preprocess((sources) => (typeof sources === 'string' ? [sources] : sources), listOf(path)),
    to: to.optional(),
    queue: text(/^\S{1,200}$/, "a task queue's name").optional(),
    vault_password_file: text(/^\//, 'an absolute path on the worker').optional(),
  }),
);

const FILE = mapOf({
  to: to.optional(),
  parallel: parallel.optional(),
  soak: soak.optional(),
  waves: listOf(
    mapOf({ name: name.optional(), parallel: parallel.optional(), soak: soak.optional(), clusters: listOf(cluster) }),
  ).refine(
    (waves) => waves.flatMap(({ clusters }) => clusters).length <= MOST_CLUSTERS,
    `must hold at most ${MOST_CLUSTERS} clusters`,
  ),
});

export interface FleetFile {
  content: z.infer<typeof FILE>;
  problemAt(keys: PropertyKey[], message: string): Problem;
}

export function parseFleetFile(source: string, file: string): FleetFile {
  if (source.length > LARGEST_FILE) throw new Refused([{ severity: 'error', file, message: 'It is over 1 MB.' }]);
  const lines = new LineCounter();
  const document = parseDocument(source, { schema: 'failsafe', lineCounter: lines, prettyErrors: false });
  const at = (offset: number, message: string): Problem => {
    return { severity: 'error', file, line: Math.max(1, lines.linePos(offset).line), message };
  };
  const problemAt = (keys: PropertyKey[], message: string): Problem => {
    const node = document.getIn(keys, true);
    if (isNode(node)) return at(node.range?.[0] ?? 0, message);
    return keys.length > 0 ? problemAt(keys.slice(0, -1), message) : at(0, message);
  };
  const [error] = document.errors;
  if (error) throw new Refused([at(error.pos[0], `This is not a fleet file: ${error.message}.`)]);
  let written: unknown;
  try {
    written = document.toJS({ maxAliasCount: 10 * MOST_CLUSTERS });
  } catch (cause) {
    throw new Refused([at(0, `This is not a fleet file: ${(cause as Error).message}.`)]);
  }
  const { data, error: flaws } = FILE.safeParse(written);
  if (data) return { content: data, problemAt };
  throw new Refused(
    flaws.issues.slice(0, 20).map((issue) => {
      const key = issue.path.findLast((part) => typeof part === 'string');
      const stray = issue.code === 'unrecognized_keys' ? issue.keys[0] : undefined;
      if (stray !== undefined)
        return problemAt([...issue.path, stray], `"${stray}" is unknown. This ${issue.message}.`);
      return problemAt(issue.path, `${key === undefined ? 'A fleet file' : `"${key}"`} ${issue.message}.`);
    }),
  );
}
