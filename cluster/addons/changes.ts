/** What a plan says of one add-on: why it changes, and the diff. */
import type { JsonObject } from '../json.ts';
import type { Change } from '../plan.ts';
import type { Chart } from './addon.ts';
import { abridged, documentDiff, objectDiff } from './diff.ts';
import { CRD, find, isPrecious, label, names, project, refOf, type NamedRef } from './objects.ts';
import type { AddonReading, AddonFacts } from './plan.ts';
import type { AddonRecord, AppliedObject } from './record.ts';
import type { Rendered } from './render.ts';
import { moduleOf, type AddonSpec } from './table.ts';

export function releaseKey({ namespace, release }: Pick<Chart, 'release' | 'namespace'>): string {
  return `${namespace}/${release}`;
}

function versioned(name: string, version: string): string {
  return `${name} ${version}`.trim();
}

/** A Job may delete itself when it is done. */
function handEdits(applied: AppliedObject[], live: JsonObject[], secrets: string[]): string[] {
  return applied.flatMap(({ asked, got }) => {
    const ref = refOf(asked);
    const found = find(live, ref);
    if (found) return objectDiff(project(found, asked), got, secrets, label(ref));
    return ref.kind === 'Job' ? [] : [`+${label(ref)}, which was deleted`];
  });
}

function objectChanges(
  wanted: JsonObject[],
  applied: AppliedObject[],
  { live, secrets }: AddonFacts,
  brief: boolean,
): string[] {
  const before = new Map(applied.map(({ asked }) => [label(refOf(asked)), asked]));
  return wanted.flatMap((object) => {
    const ref = refOf(object);
    const asked = before.get(label(ref));
    if (asked) return objectDiff(asked, object, secrets);
    const found = find(live, ref);
    if (found)
      return [
        `+${label(ref)}, which exists already`,
        ...objectDiff(project(found, object), project(object, object), secrets, label(ref)),
      ];
    return brief || ref.kind === CRD ? [`+${label(ref)}`] : objectDiff(undefined, object, secrets);
  });
}

function chartDiff(from: Chart | undefined, to: Chart | undefined, secrets: string[]): string[] {
  // A file is known by its digest: in a repository, its path is another for each commit and each worker.
  const shown = ({ credentials, ...chart }: Chart): JsonObject =>
    chart.chart.startsWith('file:') ? { ...chart, chart: chart.chart.slice(chart.chart.lastIndexOf('/') + 1) } : chart;
  const kept = from && to && releaseKey(from) === releaseKey(to) ? shown(from) : undefined;
  return [
    ...(from && !kept ? [`-Helm release ${releaseKey(from)}`] : []),
    ...(to ? documentDiff(`Helm release ${releaseKey(to)}`, kept, shown(to), secrets) : []),
  ];
}

function pruning(refs: NamedRef[]): string[] {
  return refs.map((ref) => {
    if (isPrecious(ref)) return `@@ ${label(ref)} is kept`;
    return `-${label(ref)}${ref.kind === 'Namespace' ? ', if nothing else is in it' : ''}`;
  });
}

function amendmentChanges(wanted: JsonObject[], applied: AppliedObject[], facts: AddonFacts): string[] {
  const joins = (object: JsonObject): boolean => object.kind === 'Node' && facts.joining.includes(refOf(object).name);
  const standing = wanted.filter((one) => !joins(one) && find(facts.live, refOf(one)));
  return [
    ...wanted.filter(joins).flatMap((node) => objectDiff(undefined, node, facts.secrets)),
    ...(facts.onlyForJoins ? [] : objectChanges(standing, applied, facts, false)),
  ];
}

export function objectsForNodes(addon: AddonSpec, { objects }: Rendered, nodes: string[]): JsonObject[] {
  return objects.filter((one) => nodes.some((node) => node === moduleOf(addon).nodeOf?.(one)));
}

export function changeForJoins(addon: AddonSpec, rendered: Rendered, facts: AddonFacts): Change | undefined {
  const { name } = addon;
  const diff = abridged([
    ...amendmentChanges(rendered.amendments, [], facts),
    ...objectChanges(objectsForNodes(addon, rendered, facts.joining), [], facts, false),
  ]);
  return diff === '' ? undefined : { host: 'cluster', action: `mark nodes for ${name}`, reason: 'they join', diff };
}

export function changeFor(
  { addon, input, manifests }: AddonReading,
  rendered: Rendered,
  facts: AddonFacts,
  yielded: NamedRef[],
): Change | undefined {
  const { live, secrets, revisions } = facts;
  const record = facts.records.find(({ name }) => name === addon.name);
  const { objects = [], amendments = [], owned = [], amended = [], chart } = record ?? {};
  const wanted = [...rendered.objects, ...rendered.resources];
  const among = (from: JsonObject[], ref: NamedRef): boolean => from.some((one) => names(ref, one));
  const gone = (refs: NamedRef[], from: JsonObject[]): NamedRef[] =>
    refs.filter((ref) => !among(from, ref) && find(live, ref));
  const takenOver = rendered.chart && !chart && revisions[releaseKey(rendered.chart)];
  const asked = [
    ...objectChanges(rendered.objects, objects, facts, objects.length === 0),
    ...(takenOver ? [`@@ The release exists already, at revision ${takenOver}, and loses the values that it has`] : []),
    ...chartDiff(chart?.asked, rendered.chart, secrets),
    ...objectChanges(rendered.resources, objects, facts, false),
    ...amendmentChanges(rendered.amendments, amendments, facts),
    ...pruning(gone(owned, wanted).filter((ref) => !yielded.includes(ref))),
    ...gone(owned, wanted)
      .filter((ref) => yielded.includes(ref))
      .map((ref) => `@@ ${label(ref)} is left to another add-on`),
    ...gone(amended, rendered.amendments).map((ref) => `-Keelson's fields on ${label(ref)}`),
  ];
  const watched = [
    ...objects.filter((one) => among(wanted, refOf(one.asked))),
    ...amendments.filter((one) => find(live, refOf(one.asked))),
    ...(chart?.objects ?? []),
  ];
  const edited = [
    ...handEdits(watched, live, secrets),
    ...(chart && revisions[releaseKey(chart.asked)] !== chart.revision
      ? [`@@ Helm release ${releaseKey(chart.asked)} is no longer at revision ${chart.revision}`]
      : []),
  ];
  const fetched = manifests
    .filter(({ digest }) => !record?.manifests.some((one) => one.digest === digest))
    .map(({ url, digest }) => `@@ from ${url} (${digest})`);
  const moves = record !== undefined && record.version !== input.version;
  const reasons = [
    record === undefined ? 'the inventory turns it on' : !record.settled && 'an earlier attempt was cut short',
    record?.settled && (moves || asked.length + fetched.length > 0) && 'the inventory changed',
    record?.settled && edited.length > 0 && 'it was edited by hand',
  ].filter(Boolean);
  if (reasons.length === 0) return undefined;
  const action =
    moves && input.version !== ''
      ? `take ${versioned(addon.name, record.version)} to ${input.version}`
      : `${record ? 'configure' : 'install'} ${versioned(addon.name, input.version)}`;
  const diff = abridged([...fetched, ...asked, ...edited]);
  return { host: 'cluster', action, reason: reasons.join(', and '), ...(diff !== '' && { diff }) };
}

export function removalOf({ name, version, owned, amended, releases, chart, leftovers }: AddonRecord): Change {
  const kept = (chart?.objects ?? []).map(({ asked }) => refOf(asked)).filter(isPrecious);
  const lines = [
    ...releases.map((release) => `-Helm release ${releaseKey(release)}`),
    ...pruning([...owned, ...kept]),
    ...amended.map((ref) => `-Keelson's fields on ${label(ref)}`),
    ...leftovers.map((path) => `-${path} on every node`),
  ];
  return {
    host: 'cluster',
    action: `remove ${versioned(name, version)}`,
    reason: 'the inventory no longer has it',
    diff: abridged(lines),
  };
}
