/** Plans add-ons three ways: what the inventory wants, what Keelson last applied, and what is live. */
import { same, type JsonObject } from '../json.ts';
import type { Change } from '../plan.ts';
import type { Findings } from '../planner/findings.ts';
import { Refused } from '../problem.ts';
import { phaseOrder, type Chart, type Input, type Phase } from './addon.ts';
import { abridged, documentDiff, objectDiff } from './diff.ts';
import { checkSelectors } from './inherited.ts';
import { CRD, find, isPrecious, label, names, project, refOf, type NamedRef } from './objects.ts';
import { packed, type AddonRecord, type AppliedObject, type Manifest } from './record.ts';
import { render, type Rendered } from './render.ts';
import { moduleOf, type AddonSpec } from './table.ts';

/** What was read for one add-on that the inventory wants. */
export interface AddonReading {
  addon: AddonSpec;
  input: Input<unknown>;
  manifests: Manifest[];
}

/** What the rest of the operation does, and may do. */
export interface AddonTerms {
  /** The names of Nodes that are about to be made. */
  joining: string[];
  /** The version of Kubernetes changes. */
  upgrading: boolean;
  /** It leaves alone all but what joining nodes depend on. */
  onlyForJoins: boolean;
  /** Some nodes are down, or outside `--limit`. */
  partial: boolean;
}

export interface AddonFacts extends AddonTerms {
  readings: AddonReading[];
  records: AddonRecord[];
  /** Those that exist, of all that add-ons have or want. */
  live: JsonObject[];
  /** Helm's last revisions, by `namespace/release`. */
  revisions: Record<string, number>;
  /** The inventory's, in the clear. */
  secrets: string[];
}

export interface AddonTurn {
  name: string;
  /** Of its manifests, so that what is applied is what was approved. */
  digests: string[];
  /** It is done before any node is rolled. With `joins`, it is also begun before any joins. */
  ahead?: 'joins' | 'rollout';
  /** Only the fields and the objects of joining Nodes are set. */
  amend?: boolean;
  /** What it drops and another add-on takes over, which may have its turn later. */
  yielded?: NamedRef[];
}

export interface AddonWork {
  turns: AddonTurn[];
  removals: string[];
  /** For the removals that concern every node, what to delete there. */
  leftovers?: Record<string, string[]>;
}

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

function changeForJoins(addon: AddonSpec, rendered: Rendered, facts: AddonFacts): Change | undefined {
  const { name } = addon;
  const diff = abridged([
    ...amendmentChanges(rendered.amendments, [], facts),
    ...objectChanges(objectsForNodes(addon, rendered, facts.joining), [], facts, false),
  ]);
  return diff === '' ? undefined : { host: 'cluster', action: `mark nodes for ${name}`, reason: 'they join', diff };
}

function changeFor(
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

function removalOf({ name, version, owned, amended, releases, chart, leftovers }: AddonRecord): Change {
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

/** Undefined if it cannot be had as the inventory wants it, which is reported. */
export function renderChecked({ addon, input, manifests }: AddonReading, findings: Findings): Rendered | undefined {
  const module = moduleOf(addon);
  if (module.retired !== undefined) findings.warn(`${module.title} is retired. ${module.retired}`);
  const problems = module.check?.(input) ?? [];
  for (const { severity, message, remedy } of problems)
    findings[severity === 'error' ? 'refuse' : 'warn'](message, remedy);
  if (problems.some(({ severity }) => severity === 'error')) return undefined;
  return unlessRefused(addon, findings, () => render(addon, input, manifests));
}

function unlessRefused<T>({ name }: AddonSpec, findings: Findings, make: () => T): T | undefined {
  try {
    return make();
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    findings.refuse(`${name}: ${error.message}`);
    return undefined;
  }
}

/** Each would undo the other's work, and no plan would ever be empty. */
function checkOverlaps(names: string[], renderings: (Rendered | undefined)[], findings: Findings): void {
  const first = new Map<string, { name?: string; content: unknown }>();
  for (const [index, rendered] of renderings.entries()) {
    const objects = [...(rendered?.objects ?? []), ...(rendered?.resources ?? [])];
    const claims: [string, unknown][] = objects
      .filter(({ kind }) => kind !== 'Namespace')
      .map((one) => [`${label(refOf(one))} (${String(one.apiVersion)})`, one]);
    if (rendered?.chart) claims.push([`the Helm release ${releaseKey(rendered.chart)}`, index]);
    for (const [what, content] of claims) {
      const other = first.get(what) ?? { name: names[index], content };
      first.set(what, other);
      if (other.content !== content && !same(other.content, content))
        findings.refuse(`Both ${other.name} and ${names[index]} have ${what}.`, 'Leave it to one of them.');
    }
  }
}

/**
 * A rollout needs Ready nodes, may point kubelets at a DNS cache, and may take kube-proxy away. In an upgrade, though,
 * what runs already waits for the Kubernetes that it was rendered for. Helm's hooks may need workers, so a chart waits
 * for those.
 */
function aheadOf(phase: Phase, isNew: boolean, { chart }: Rendered, upgrading: boolean): AddonTurn['ahead'] {
  if (phase === 'addons' || (upgrading && !isNew)) return undefined;
  return phase === 'network' && isNew && !chart ? 'joins' : 'rollout';
}

function yieldedBy({ owned, chart }: AddonRecord, others: (Rendered | undefined)[]): NamedRef[] {
  const claimed = others.flatMap((one) => (one ? [...one.objects, ...one.resources] : []));
  const had = [...owned, ...(chart?.objects ?? []).map(({ asked }) => refOf(asked))];
  return had.filter((ref) => claimed.some((object) => names(ref, object)));
}

/** A node that is passed over would go on pointing at what is gone. */
function concernsNodes({ phase, leftovers }: AddonRecord): boolean {
  return phase !== 'addons' || leftovers.length > 0;
}

function leaving(unwanted: AddonRecord[], { partial }: AddonTerms, findings: Findings): AddonRecord[] {
  const held = unwanted.filter((record) => partial && concernsNodes(record));
  for (const { name } of held) {
    findings.warn(`${name} stays, since removing it takes every node.`, 'Run `keelson apply` on all of them.');
  }
  const going = unwanted.filter((record) => !held.includes(record));
  for (const { name, onRemoval } of going) if (onRemoval !== undefined) findings.warn(`${name} goes. ${onRemoval}`);
  return going.sort((a, b) => phaseOrder(b, a) || b.position - a.position);
}

/** `renderings` go with `facts.readings`, and `unwanted` are the records that the inventory has nothing for. */
export function planAddons(
  facts: AddonFacts,
  renderings: (Rendered | undefined)[],
  unwanted: AddonRecord[],
  findings: Findings,
): { changes: Change[]; work: AddonWork } {
  const known = { ...facts, secrets: [...facts.secrets, ...facts.records.flatMap(({ secrets }) => secrets)] };
  checkOverlaps(
    facts.readings.map(({ addon }) => addon.name),
    renderings,
    findings,
  );
  const due = facts.readings
    .flatMap((reading, index) => {
      const { addon, manifests } = reading;
      const rendered = renderings[index];
      if (!rendered) return [];
      const isNew = !facts.records.some(
        ({ name, objects, chart }) => name === addon.name && (objects.length > 0 || chart),
      );
      if (isNew) checkSelectors(addon.name, rendered.objects, facts.live, findings);
      const record = facts.records.find(({ name }) => name === addon.name);
      const yielded = record ? yieldedBy(record, renderings.toSpliced(index, 1)) : [];
      const amend = facts.onlyForJoins && !isNew;
      const change = amend ? changeForJoins(addon, rendered, known) : changeFor(reading, rendered, known, yielded);
      if (!change || !unlessRefused(addon, findings, () => packed([manifests, rendered]))) return [];
      const { phase } = moduleOf(addon);
      const turn: AddonTurn = {
        name: addon.name,
        digests: manifests.map(({ digest }) => digest),
        ahead: aheadOf(phase, isNew, rendered, facts.upgrading),
        ...(amend && { amend }),
        ...(yielded.length > 0 && { yielded }),
      };
      return [{ phase, change, turn }];
    })
    .sort(phaseOrder);
  const going = leaving(unwanted, facts, findings);
  const onNodes = going.filter(concernsNodes).map(({ name, leftovers }) => [name, leftovers] as const);
  return {
    changes: [...due.map(({ change }) => change), ...going.map(removalOf)],
    work: {
      turns: due.map(({ turn }) => turn),
      removals: going.map(({ name }) => name),
      ...(onNodes.length > 0 && { leftovers: Object.fromEntries(onNodes) }),
    },
  };
}
