import { KEELSON } from '../../cluster/layout.ts';
import { NeedsPerson } from '../../cluster/problem.ts';
import { sh } from '../../cluster/shell.ts';
import { systemOf } from '../../cluster/systems/table.ts';
import { waitForPod } from '../kubeadm/static-pods.ts';
import { staticPodsOf } from '../../cluster/images.ts';
import { here, notYet, until, type NodeSession } from '../session.ts';
import { runPackageJob } from '../systems/packages.ts';
import { putPrivate } from './files.ts';
import { observe } from './observe.ts';

/** Firmware checks alone can take many minutes. */
const REBOOT_SECONDS = 1200;

/** Named as a hook's job is, so that it goes when the operation ends. */
function jobKey({ lease }: NodeSession): string {
  return `hook-packages-${lease?.runId}`;
}

/** Gives whether any package changed. */
export async function updatePackages(session: NodeSession): Promise<boolean> {
  const seen = await observe(session);
  const { os } = seen.machine;
  const system = systemOf(os);
  if (system === undefined)
    throw new NeedsPerson(`${session.host.name}: Keelson cannot update the packages of ${os.name}. Skip this step.`);
  // The plan has said that such a system updates itself.
  if (system.packages === undefined) return false;
  const { installed, fingerprint = installed } = system.packages;
  const key = jobKey(session);
  const [before, after] = [`${KEELSON.jobs}/${key}/before`, `${KEELSON.jobs}/${key}/after`];
  const script = sh`fingerprint() {
${fingerprint}
}
[[ -s ${before} ]] || { fingerprint | sort >${before}.new; mv ${before}.new ${before}; }
${system.packages.upgrade(session.host.settings.system.os?.packages?.cleanAfterUpgrade === true)}
fingerprint | sort >${after}`;
  await runPackageJob(session, seen, key, "update the system's packages", script);
  return (
    (await here(session).read('compare its packages', sh`[[ $(<${before}) == "$(<${after})" ]] || echo changed`)) !== ''
  );
}

/** Once in an operation: a mark on disk says that it was asked for, and one in `/run` that it has not happened yet. */
export async function reboot(session: NodeSession): Promise<void> {
  const [asked, pending] = [`${KEELSON.jobs}/${jobKey(session)}/rebooted`, '/run/keelson-reboot'];
  const patient = {
    ...session,
    cluster: { ...session.cluster, rollout: { ...session.cluster.rollout, healthTimeoutSeconds: REBOOT_SECONDS } },
  };
  await until(patient, `${session.host.name} to reboot`, async () => {
    const state = await here(session).change(
      'reboot',
      sh`[[ -e ${asked} && ! -e ${pending} ]] && exit
touch ${pending}; ${putPrivate(asked, '')}
systemctl is-active --quiet keelson-reboot.timer || systemd-run --quiet --unit=keelson-reboot --on-active=1 --timer-property=AccuracySec=100ms systemctl reboot
echo pending`,
    );
    if (state !== '') notYet('It has not gone down.');
  });
  for (const pod of staticPodsOf(session)) await waitForPod(session, pod);
}
