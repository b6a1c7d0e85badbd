import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test, vi } from 'vitest';
import { readFleet } from '../../inventory/fleet/read.ts';
import { InventoryOrigin } from '../../inventory/origin.ts';

const folder = mkdtempSync(join(tmpdir(), 'keelson-fleet-'));
afterAll(() => rmSync(folder, { recursive: true }));

async function read(text: string, more: object = {}) {
  writeFileSync(join(folder, 'fleet.yml'), text);
  return readFleet(await InventoryOrigin.of({ inventory: join(folder, 'fleet.yml'), ...more }));
}

const FLEET = `to: 1.30
parallel: 3
waves:
  - name: canary
    soak: 2h
    clusters: [staging/hosts.ini]

  - clusters:
      - eu.yml
      - { name: us, inventory: [us, /etc/shared], to: v1.34.3, queue: site-us, vault_password_file: /run/us }
`;

test('a fleet file gives waves, with paths from its own folder', async () => {
  const { waves } = await read(FLEET, { vars: { a: 1 } });
  expect(waves).toMatchObject([
    {
      name: 'canary',
      soakSeconds: 7200,
      clusters: [
        { name: 'staging', to: '1.30', request: { inventory: [`${folder}/staging/hosts.ini`], vars: { a: 1 } } },
      ],
    },
    {
      name: 'wave-2',
      parallel: 3,
      soakSeconds: 600,
      clusters: [
        { name: 'eu' },
        {
          name: 'us',
          to: '1.34.3',
          queue: 'site-us',
          request: { inventory: [`${folder}/us`, '/etc/shared'], vaultPasswords: [{ file: '/run/us' }] },
        },
      ],
    },
  ]);
});

test('a byte-order mark, CRLF and quotes change nothing', async () => {
  const saved = `\ufeff${FLEET.replace('parallel: 3', 'parallel: "3"').replaceAll('\n', '\r\n')}`;
  expect(await read(saved)).toEqual(await read(FLEET));
});

test.each([
  ['soak: 2h', 'soak: 2', /fleet.yml:5: "soak" must be a time with its unit/],
  ['soak: 2h', 'soke: 2h', /fleet.yml:5: "soke" is unknown.*name, parallel, soak, clusters/],
  ['parallel: 3', 'parallel: 0', /fleet.yml:2: "parallel" must be a number/],
  ['parallel: 3', 'to: 1.31', /fleet.yml:2: .*unique/],
  ['[staging/hosts.ini]', '[]', /fleet.yml:6: "clusters" must not be empty/],
  ['eu.yml', 'staging/hosts.ini', /fleet.yml:9: This inventory is listed twice/],
  ['eu.yml', 'other/staging.ini', /fleet.yml:9: Two clusters are named staging/],
  ['eu.yml', 'git+https://me:hunter2@example.com/ops.git', /fleet.yml:9: A repository's URL may hold no credentials/],
  [FLEET, '', /fleet.yml:1: A fleet file must be a map/],
])('bad input is refused with its line (%#)', async (old, typed, message) => {
  await expect(read(FLEET.replace(old, typed))).rejects.toThrow(message);
});

test('--limit is refused, since it would mean other hosts in each cluster', async () => {
  await expect(read(FLEET, { limit: 'node1' })).rejects.toThrow('takes no limit');
});

test("a fleet in a repository takes its inventories from the file's own commit", async () => {
  vi.stubEnv('XDG_CACHE_HOME', join(folder, 'cache'));
  const git = join(folder, 'ops');
  mkdirSync(join(git, 'fleets'), { recursive: true });
  writeFileSync(join(git, 'fleets/all.yml'), 'waves: [{ clusters: [../prod/hosts.ini] }]\n');
  const script =
    'git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm a; git rev-parse HEAD';
  const commit = execFileSync('sh', ['-ec', script], { cwd: git, encoding: 'utf8' }).trim();
  const { waves } = readFleet(await InventoryOrigin.of({ inventory: { git, path: 'fleets/all.yml' } }));
  expect(waves[0].clusters).toMatchObject([
    { name: 'prod', request: { inventory: [{ git, path: 'prod/hosts.ini' }], commits: { [`${git}#`]: commit } } },
  ]);
});
