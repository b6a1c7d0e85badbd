/** The one interface of networks, DNS components and add-ons. A module is pure: it says what it reads and what it makes. */
import type { JsonObject } from '../json.ts';
import type { Problem } from '../problem.ts';
import type { Peer } from '../scope.ts';
import type { ClusterSpec } from '../spec.ts';

/** In the order of installation: nodes are not Ready without a network, and most add-ons need DNS. */
const PHASES = ['network', 'dns', 'addons'] as const;
export type Phase = (typeof PHASES)[number];

/** A maker's manifest. */
export interface Source {
  /** May begin with `{github}` or `{raw}`, for github.com and raw.githubusercontent.com or their mirrors. */
  url: string;
  /** As `sha256:…`. Without it, the one in `digests.ts` for that URL, if there is one. */
  digest?: string;
  /** What makes a template's text into the manifest. A history so holds none of the rest of the file. */
  edits?: LineEdit[];
}

/** Puts `text` in place of `count` lines, from the one with this index. */
export interface LineEdit {
  line: number;
  count: number;
  text: string;
}

export type Chart = {
  release: string;
  namespace: string;
  /** A name in `repository`, an `oci://` reference, or the URL of an archive. */
  chart: string;
  repository?: string;
  /** Without it, the newest at the first installation, which then stays. */
  version?: string;
  values: JsonObject;
  /** Of an archive. */
  digest?: string;
  credentials?: { username: string; password: string };
};

/** An object in the API or, without a name, all of a kind. */
export interface ObjectRef {
  apiVersion: string;
  kind: string;
  name?: string;
  namespace?: string;
}

/** What a module knows before anything has been read for it. */
export interface Wish<S> {
  settings: S;
  /** The inventory's, else the one that is installed, else the module's default. Without a `v`. */
  version: string;
  cluster: ClusterSpec;
  kubernetes: string;
  controlPlanes: Peer[];
  etcdHosts: Peer[];
  /** By the end of the operation. */
  nodeCount: number;
}

export interface Input<S> extends Wish<S> {
  /** Those of `reads` that exist. None do before there is a cluster. */
  live: JsonObject[];
  /** The text of each of `files`. Empty text before there is a cluster. */
  files: Record<string, string>;
  /** The names of all that Keelson has installed. */
  installed: string[];
}

export interface Addon<S> {
  /** As its makers write it. */
  title: string;
  phase: Phase;
  /** For a cluster that does not have it yet. Empty for what has no versions. */
  defaultVersion: string;
  /** Why not to use it. Every plan warns with this. */
  retired?: string;
  /** What people should know before they turn it off. The plan that removes it warns with this. */
  onRemoval?: string;
  /** Files and folders that its pods leave on nodes. They are deleted when it is removed. */
  leftovers?: string[];
  /** Every image that its pods need. */
  images(wish: Wish<S>): string[];
  sources?(wish: Wish<S>): Source[];
  /** Live objects that it must see, to keep a setting that cannot change. */
  reads?(wish: Wish<S>): ObjectRef[];
  /** The version that `reads` show to run. It stays if Keelson has no record and the inventory names none. */
  running?(live: JsonObject[]): string | undefined;
  /** Paths on a control plane. What they hold is treated as secret. */
  files?(wish: Wish<S>): string[];
  /** An error refuses the plan. */
  check?(input: Input<S>): Problem[];
  /**
   * `upstream` holds the objects of all sources, which are applied as they are without this. Namespaces and CRDs go
   * first and workloads last, whatever the order here. Leave out fields that its own controllers rewrite.
   */
  objects?(input: Input<S>, upstream: JsonObject[]): JsonObject[];
  /** Installed after `objects`. */
  chart?(input: Input<S>): Chart | undefined;
  /** Applied once its pods are ready: what its webhooks guard, or what needs CRDs from its chart or its operator. */
  resources?(input: Input<S>): JsonObject[];
  /** Fields on objects that others own, such as Nodes. Those are never made or deleted: the fields alone come and go. */
  amendments?(input: Input<S>): JsonObject[];
  /** The Node that one of `objects` serves alone. `scale` makes such an object when that Node joins. */
  nodeOf?(object: JsonObject): string | undefined;
}

export function phaseOrder(a: { phase: Phase }, b: { phase: Phase }): number {
  return PHASES.indexOf(a.phase) - PHASES.indexOf(b.phase);
}
