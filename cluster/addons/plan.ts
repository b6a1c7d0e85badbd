/** Plans add-ons three ways: what the inventory wants, what Keelson last applied, and what is live. */
import { same, type JsonObject } from '../json.ts';
import type { Change } from '../plan.ts';
import type { Findings } from '../planner/findings.ts';
import { Refused } from '../problem.ts';
import { phaseOrder, type Chart, type Input } from './addon.ts';
import { abridged, documentDiff, objectDiff } from './diff.ts';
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

export interface AddonFacts {
  readings: AddonReading[];
  records: AddonRecord[];
  /** Those that exist, of all that add-ons have or want. */
  live: JsonObject[];
  /** Helm's current revisions, by `namespace/release`. */
  revisions: Record<string, number>;
  /** The inventory's, in the clear. */
  secrets: string[];
  /** Whether nodes are about to join, which amendments may be meant for. */
  growing: boolean;
}

export interface AddonTurn {
  name: string;
  /** Of its manifests, so that what is applied is what was approved. */
  digests: string[];
  /** A new network or DNS component is put in place before any node is rolled, and a network before any joins. */
  ahead?: 'joins' | 'rollout';
}

export interface AddonWork {
  turns: AddonTurn[];
  removals: string[];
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
  const shown = ({ credentials, ...chart }: Chart): JsonObject => chart;
  if (to) return documentDiff(`Helm release ${to.namespace}/${to.release}`, from && shown(from), shown(to), secrets);
  return from ? [`-Helm release ${from.namespace}/${from.release}`] : [];
}

function pruning(refs: NamedRef[]): string[] {
  return refs.map((ref) => {
    if (isPrecious(ref)) return `@@ ${label(ref)} is kept`;
    return `-${label(ref)}${ref.kind === 'Namespace' ? ', if nothing else is in it' : ''}`;
  });
}

function changeFor(
  { addon, input, manifests }: AddonReading,
  rendered: Rendered,
  facts: AddonFacts,
): Change | undefined {
  const { live, secrets, revisions } = facts;
  const record = facts.records.find(({ name }) => name === addon.name);
  const { objects = [], amendments = [], owned = [], amended = [], chart } = record ?? {};
  const wanted = [...rendered.objects, ...rendered.resources];
  const exists = (object: JsonObject): boolean => find(live, refOf(object)) !== undefined;
  const gone = (refs: NamedRef[], from: JsonObject[]): NamedRef[] =>
    refs.filter((ref) => !from.some((one) => names(ref, one)) && find(live, ref));
  const asked = [
    ...objectChanges(rendered.objects, objects, facts, objects.length === 0),
    ...chartDiff(chart?.asked, rendered.chart, secrets),
    ...objectChanges(rendered.resources, objects, facts, false),
    ...objectChanges(
      rendered.amendments.filter((one) => facts.growing || exists(one)),
      amendments,
      facts,
      false,
    ),
    ...pruning(gone(owned, wanted)),
    ...gone(amended, rendered.amendments).map((ref) => `-Keelson's fields on ${label(ref)}`),
  ];
  const release = `${chart?.asked.namespace}/${chart?.asked.release}`;
  const stillWanted = objects.filter((one) => wanted.some((object) => names(refOf(one.asked), object)));
  const edited = [
    ...handEdits(
      [...stillWanted, ...amendments.filter((one) => exists(one.asked)), ...(chart?.objects ?? [])],
      live,
      secrets,
    ),
    ...(chart && revisions[release] !== chart.revision
      ? [`@@ Helm release ${release} is no longer at revision ${chart.revision}`]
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
  const action = moves
    ? `take ${versioned(addon.name, record.version)} to ${input.version}`
    : `${record ? 'configure' : 'install'} ${versioned(addon.name, input.version)}`;
  const diff = abridged([...fetched, ...asked, ...edited]);
  return { host: 'cluster', action, reason: reasons.join(', and '), ...(diff !== '' && { diff }) };
}

function removalOf({ name, version, owned, releases, chart }: AddonRecord): Change {
  const kept = (chart?.objects ?? []).map(({ asked }) => refOf(asked)).filter(isPrecious);
  const lines = [
    ...releases.map(({ namespace, release }) => `-Helm release ${namespace}/${release}`),
    ...pruning([...owned, ...kept]),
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

/** `renderings` go with `facts.readings`, and `unwanted` are the records that the inventory has nothing for. */
export function planAddons(
  facts: AddonFacts,
  renderings: (Rendered | undefined)[],
  unwanted: AddonRecord[],
  findings: Findings,
): { changes: Change[]; work: AddonWork } {
  const known = { ...facts, secrets: [...facts.secrets, ...facts.records.flatMap(({ secrets }) => secrets)] };
  const due = facts.readings
    .flatMap((reading, index) => {
      const { addon, manifests } = reading;
      const rendered = renderings[index];
      const change = rendered && changeFor(reading, rendered, known);
      if (!change || !unlessRefused(addon, findings, () => packed([manifests, rendered]))) return [];
      const { phase } = moduleOf(addon);
      const isNew = !facts.records.some(
        ({ name, objects, chart }) => name === addon.name && (objects.length > 0 || chart),
      );
      const ahead = isNew ? ({ network: 'joins', dns: 'rollout', addons: undefined } as const)[phase] : undefined;
      return [{ phase, change, turn: { name: addon.name, digests: manifests.map(({ digest }) => digest), ahead } }];
    })
    .sort(phaseOrder);
  const leaving = unwanted.toSorted(phaseOrder).toReversed();
  return {
    changes: [...due.map(({ change }) => change), ...leaving.map(removalOf)],
    work: { turns: due.map(({ turn }) => turn), removals: leaving.map(({ name }) => name) },
  };
}
