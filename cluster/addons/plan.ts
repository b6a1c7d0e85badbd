/** Plans add-ons three ways: what the inventory wants, what Keelson last applied, and what is live. */
import { same, type JsonObject } from '../json.ts';
import type { Change } from '../plan.ts';
import type { Findings } from '../planner/findings.ts';
import { Refused } from '../problem.ts';
import { phaseOrder, type Input, type Phase } from './addon.ts';
import { changeFor, changeForJoins, releaseKey, removalOf } from './changes.ts';
import { checkSelectors } from './inherited.ts';
import { label, names, refOf, type NamedRef } from './objects.ts';
import { packed, type AddonRecord, type Manifest } from './record.ts';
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
