/** One line of `keelson doctor`. */
export interface Check {
  name: 'server' | 'worker' | 'approval' | 'slack' | 'inventory' | 'ssh' | 'sudo';
  /** `skipped` is for what is not set up, or could not be tried. */
  state: 'ok' | 'warning' | 'failed' | 'skipped';
  host?: string;
  detail: string;
}

/** What `inspectCluster` finds with `view: 'worker'` or `view: 'access'`. */
export interface Checkup {
  checks: Check[];
}
