/** One SSH server, and how to prove both sides' identities. Passwords are sealed until an activity needs them. */
export interface SshHop {
  address: string;
  port: number;
  user: string;
  /** Absolute paths, tried in order before the agent's other keys. */
  identityFiles: string[];
  /** Offer none of the agent's keys but those in `identityFiles`. */
  identitiesOnly?: boolean;
  passphrase?: string;
  /** A path, or `none`. By default, the `SSH_AUTH_SOCK` of whichever worker connects. */
  agentSocket?: string;
  password?: string;
  /** Absolute paths. A newly accepted key is added to the first. */
  knownHostsFiles: string[];
  hostKeyAlias?: string;
  /** What to do about a host that has no recorded key. A changed key is always refused. */
  newHostKeys: 'refuse' | 'accept';
  connectTimeoutSeconds: number;
}

/** How to get a root shell on a host. */
export interface Login extends SshHop {
  /** Jump hosts, the nearest to the worker first. */
  jumps: SshHop[];
  /** A command of the worker's whose standard input and output lead to the first hop, with `%h` and the like filled in. */
  proxyCommand?: string;
  /** Where `proxyCommand` runs, for the relative paths in it. */
  proxyDirectory?: string;
  sudoPassword?: string;
}
