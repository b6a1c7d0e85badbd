import { createHash } from 'node:crypto';
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { bundlePath } from '../bundle.ts';

/** Each variable's name with a digest of its value. */
export type Fingerprint = Record<string, string>;

const BUILD = "Keelson's build";

/** Shells change the first three by themselves. The others steer the command, and never reach an operation. */
const IMMATERIAL = /^(_|SHLVL|OLDPWD|NO_COLOR|KEELSON_(HOME|IDLE_SECONDS|SIGN_WITH|TEMPORAL_BIN|TEMPORAL_MIRROR))$/;

const NAMES_A_FILE = /^KEELSON_(APPROVER_KEYS|PAYLOAD_KEYS_FILE|SLACK_\w+_FILE)$/;

/** The daemon runs in another folder than the command that starts it. */
export function withAbsolutePaths(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return Object.fromEntries(
    Object.entries(env).map(([name, value]) => [name, value && NAMES_A_FILE.test(name) ? resolve(value) : value]),
  );
}

export function fingerprint(env: NodeJS.ProcessEnv = process.env): Fingerprint {
  const bundle = bundlePath();
  return Object.fromEntries(
    Object.entries({ ...withAbsolutePaths(env), [BUILD]: `${bundle} ${statSync(bundle).mtimeMs}` })
      .filter(([name]) => !IMMATERIAL.test(name))
      .map(([name, value]) => [name, createHash('sha256').update(String(value)).digest('base64url')]),
  );
}

export function differences(a: Fingerprint, b: Fingerprint): string[] {
  return Object.keys({ ...a, ...b })
    .filter((name) => a[name] !== b[name])
    .sort();
}

/** Whether the worker itself goes by this variable, whatever the inventory says. */
export function isWorkerSetting(name: string): boolean {
  return name === BUILD || /^(KEELSON_.*|ANSIBLE_.*|PATH|HOME|NODE_EXTRA_CA_CERTS|(https?|no)_proxy)$/i.test(name);
}
