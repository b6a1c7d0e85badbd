/** Where a host of Red Hat's family gets its packages. Each script looks before it acts, and runs as a package job. */
import { sh, type Script } from '../shell.ts';
import type { Chore, Situation } from './chore.ts';
import type { Subscription } from './settings.ts';

const MANAGER = '/usr/sbin/subscription-manager';

/** It takes secrets as arguments alone, so its own interpreter is given them on standard input. */
const WITH_HIDDEN_ARGUMENTS =
  'import runpy, sys; sys.argv = sys.stdin.read().splitlines(); runpy.run_path(sys.argv[0], run_name="__main__")';

function register({ login, purpose, checkSeconds }: Subscription): Script {
  const credentials =
    'activationKey' in login
      ? [`--activationkey=${login.activationKey}`]
      : [`--username=${login.username}`, `--password=${login.password}`];
  const words = [
    MANAGER,
    'register',
    '--force',
    ...(login.organisation ? [`--org=${login.organisation}`] : []),
    ...credentials,
  ];
  const purposes = Object.entries({ role: purpose.role, usage: purpose.usage, 'service-level': purpose.serviceLevel });
  return sh`status=0; timeout ${checkSeconds} ${MANAGER} identity || status=$?
# Any other status means that the server did not answer, and registering anew would replace a good identity.
((status <= 1)) || exit "$status"
if ((status == 1)); then
${purposes.flatMap(([name, value]) => (value ? [sh`  ${MANAGER} syspurpose ${name} --set ${value}`] : []))}
  read -ra interpreter < <(sed -n '1s/^#! *//p' ${MANAGER})
  printf '%s\n' ${words} | "\${interpreter[@]}" -c ${WITH_HIDDEN_ARGUMENTS}
fi`;
}

export function sourceChores({ host, seen, system, joining }: Situation): Chore[] {
  if (!joining || system.family !== 'redhat') return [];
  const { subscription, packages = {} } = host.settings.system.os ?? {};
  const { id, version } = seen.machine.os;
  const major = parseInt(version, 10);
  const chore = (action: string, script: Script): Chore => ({ action, reason: 'the inventory asks for it', script });
  const release = (name: string): Script =>
    sh`rpm --quiet --query ${name} || {
${system.packages?.install([{ name }], false) ?? sh``}
}`;
  const rhel = ['baseos', 'appstream'].map(
    (name) => `--enable=rhel-${major}-for-${seen.machine.architecture}-${name}-rpms`,
  );
  const oracle = id === 'ol' && packages.oracleRepositories;
  const epel = (packages.epel || oracle) && !['fedora', 'amzn'].includes(id);
  return [
    id === 'rhel' && subscription && chore('register with Red Hat, unless it has', register(subscription)),
    id === 'rhel' && packages.rhelRepositories && chore('turn on BaseOS and AppStream', sh`${MANAGER} repos ${rhel}`),
    epel && chore('add EPEL', release(id === 'ol' ? `oracle-epel-release-el${major}` : 'epel-release')),
    oracle &&
      chore(
        "turn on Oracle's add-ons",
        sh`${[release('dnf-plugins-core'), sh`dnf config-manager --set-enabled ${`ol${major}_addons`}`]}`,
      ),
  ].filter((one) => typeof one === 'object');
}
