import { KEELSON } from '../../cluster/layout.ts';
import { NeedsPerson } from '../../cluster/problem.ts';
import { sh, type Script } from '../../cluster/shell.ts';
import { waitForPod } from '../kubeadm/static-pods.ts';
import { staticPodsOf } from '../../cluster/images.ts';
import { here, notYet, until, type NodeSession } from '../session.ts';
import { putPrivate } from './files.ts';
import { runJob } from './jobs.ts';
import { observe } from './observe.ts';

/** Firmware checks alone can take many minutes. */
const REBOOT_SECONDS = 1200;

interface PackageManager {
  systems: string[];
  list: Script;
  upgrade: Script;
}

const RPM_LIST = sh`rpm --query --all | sort`;
const APT = sh`apt-get --yes -o DPkg::Lock::Timeout=600 -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold`;

const PACKAGE_MANAGERS: PackageManager[] = [
  {
    systems: ['debian', 'ubuntu'],
    list: sh`dpkg-query --show`,
    // needrestart would restart containerd and the kubelet behind the rollout's back.
    upgrade: sh`export DEBIAN_FRONTEND=noninteractive NEEDRESTART_MODE=l; dpkg --configure --pending; ${APT} update; ${APT} dist-upgrade`,
  },
  {
    systems: ['rhel', 'centos', 'fedora', 'amzn'],
    list: RPM_LIST,
    upgrade: sh`"$(command -v dnf || command -v yum)" --assumeyes upgrade`,
  },
  // 102 and 103 say that it succeeded, and that the host or zypper itself should restart.
  { systems: ['suse', 'opensuse'], list: RPM_LIST, upgrade: sh`zypper --non-interactive update || [[ $? == 10[23] ]]` },
];

/** Named as a hook's job is, so that it goes when the operation ends. */
function jobKey({ lease }: NodeSession): string {
  return `hook-packages-${lease?.runId}`;
}

/** Gives whether any package changed. */
export async function updatePackages(session: NodeSession): Promise<boolean> {
  const { os } = (await observe(session)).machine;
  const manager = PACKAGE_MANAGERS.find(({ systems }) => [os.id, ...os.like].some((id) => systems.includes(id)));
  if (manager === undefined)
    throw new NeedsPerson(`${session.host.name}: Keelson cannot update the packages of ${os.name}. Skip this step.`);
  const key = jobKey(session);
  const [before, after] = [`${KEELSON.jobs}/${key}/before`, `${KEELSON.jobs}/${key}/after`];
  const proxies = Object.entries(session.host.settings.proxy).map(([name, value]) => sh`export ${`${name}=${value}`}`);
  await runJob(here(session), {
    key,
    what: "update the system's packages",
    prepare: () => sh`${proxies}
[[ -s ${before} ]] || ${manager.list} >${before}
${manager.upgrade}
${manager.list} >${after}`,
  });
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
