// Tests see none of the developer's own servers, proxies, agents or configuration files.
import { mkdtempSync, rmSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll } from 'vitest';

const PERSONAL = /^(TEMPORAL_|ANSIBLE_|AWS_|KEELSON_(?!TEMPORAL_BIN)|SSH_AUTH_SOCK$|XDG_CONFIG_HOME$)|_proxy$/i;

for (const name of Object.keys(process.env)) if (PERSONAL.test(name)) Reflect.deleteProperty(process.env, name);

// Temporal's CLI may be in there.
process.env.XDG_CACHE_HOME ||= join(homedir(), '.cache');
const home = (process.env.HOME = mkdtempSync(join(tmpdir(), 'keelson-account-')));
afterAll(() => rmSync(home, { recursive: true, force: true }));
