import type { Chart, Source } from '../../cluster/addons/addon.ts';
import type { Api } from '../api/kubectl.ts';

export type Kubectl = Pick<Api, 'attempt' | 'run'>;

export interface Helm {
  /** Installs or upgrades. */
  install(chart: Chart): Promise<void>;
  uninstall(release: Pick<Chart, 'release' | 'namespace'>): Promise<void>;
}

/** All that add-ons need of a cluster and its hosts. */
export interface Site {
  api: Kubectl;
  helm: Helm;
  /** Verified against the digest, if there is one. */
  fetch(source: Source): Promise<Buffer>;
  /** From a control plane. */
  readFile(path: string): Promise<string>;
  /** Repeats `check` while it throws a transient error. */
  until<T>(what: string, check: () => Promise<T>): Promise<T>;
  /** The secrets that this activity has opened. */
  secrets(): string[];
  /** Keeps more of them out of what it returns or throws. */
  hide(secrets: string[]): void;
}
