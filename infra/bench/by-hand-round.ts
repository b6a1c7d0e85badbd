// One round of plain kubeadm: blank hosts, an install, and then perhaps an upgrade of that cluster.
import { appendFileSync } from 'node:fs';
import { lab } from '../../test/e2e/lab.ts';
import { CONTROL_PLANES, expectNodes, FROM, HOSTS, TO, WORKERS } from './cluster.ts';
import { measure } from './meter.ts';
import { upgradeProfile } from './profiles.ts';
import type { Results, Row } from './results.ts';

const STAMPED = '/root/upgrade.stamped';
const STAMP_LINES = `tail -F /root/upgrade.log 2>/dev/null | while read -r line; do echo "$EPOCHREALTIME $line"; done >${STAMPED}`;

export async function byHandRound(rows: Row[], results: Results, log: string): Promise<void> {
  async function run(action: 'install' | 'upgrade', version: string): Promise<void> {
    let output = '';
    const reading = await measure(async () => {
      output = await lab.byHand(action, CONTROL_PLANES.length, WORKERS.length, version);
    });
    appendFileSync(log, `$ by-hand ${action}\n${output}`);
    await expectNodes(HOSTS, version);
    results.add(`${action}, by hand`, reading);
    results.print(`  ${output.match(/^\[\d+s\] .*/gm)?.join(', ')}`);
  }

  const installed = await results.attempt('install, by hand', async () => {
    await lab.reset(HOSTS.length);
    await run('install', FROM);
  });
  if (!installed || !rows.includes('upgrade')) return;
  const stamping = await results.attempt("time stamps on kubeadm's output", async () => {
    const start = 'touch /root/upgrade.log; cat >/root/stamp; systemd-run --quiet bash /root/stamp';
    for (const host of CONTROL_PLANES) await lab.on(host, start, { stdin: STAMP_LINES });
  });
  await results.attempt('upgrade, by hand', () => run('upgrade', TO));
  for (const host of stamping ? CONTROL_PLANES : []) {
    await results.attempt(`the profile of node${host}`, async () => {
      const stamped = await lab.on(host, `cat ${STAMPED}`);
      const kubelet = await lab.on(host, 'journalctl --unit kubelet --output short-unix --no-pager');
      appendFileSync(log, `$ kubeadm upgrade, on node${host}\n${stamped}$ its kubelet\n${kubelet}`);
      results.print(`kubeadm upgrade on node${host}:\n${upgradeProfile(stamped, kubelet)}`);
    });
  }
}
