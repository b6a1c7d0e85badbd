/** A script, and what a real host and a simulated one must both make of it. */
export interface Case {
  name: string;
  /** `cluster` is one control plane and one worker that Keelson has installed. The default is `blank`. */
  stage?: 'blank' | 'cluster';
  /** The default is the control plane, `cp1`. The worker is `w1`. */
  on?: 'cp1' | 'w1';
  /**
   * Runs as Keelson's scripts do, in an empty folder of its own, with `$CP1` and `$W1` as the hosts' addresses and
   * `$MIRROR` as the URL of downloads. Cases run in order, and each leaves its host as it found it.
   */
  script: string;
  stdin?: string;
  /** The default is 0. */
  code?: number;
  /** All of it, or a pattern. What is not given is not compared. */
  stdout?: string | RegExp;
  stderr?: string | RegExp;
}
