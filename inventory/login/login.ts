import type { Login } from '../../cluster/login.ts';
import { describeProblem, Refused, type Problem } from '../../cluster/problem.ts';
import type { Inventory, Origin } from '../ansible/inventory.ts';
import { resolveServer, type Server, type Setup } from './hop.ts';
import { HostVariables } from './host-variables.ts';
import { borrowing, wayTo, type Way } from './proxy.ts';
import type { Report } from './ssh-options.ts';
import { Workstation } from './workstation.ts';

/** Kubespray reaches every other host through the one with this name. */
const BASTION = 'bastion';

/** Kept for as long as the inventory is, so that a long-lived worker reads ~/.ssh anew for each operation. */
const readings = new WeakMap<Inventory, { workstation: Workstation; hasBastion: boolean }>();

/**
 * How to log in to a host, with its passwords sealed. If any problem is an error, the login must not be used.
 * Problems name a file and line but no host: hosts that share a mistake get equal problems, to be shown once.
 */
export function loginOf(
  inventory: Inventory,
  host: string,
  context: { directory: string },
): { login: Login; problems: Problem[] } {
  let reading = readings.get(inventory);
  if (reading?.workstation.directory !== context.directory) {
    reading = { workstation: new Workstation(context.directory), hasBastion: inventory.hosts.includes(BASTION) };
    readings.set(inventory, reading);
  }
  const { workstation, hasBastion } = reading;
  const problems = new Map<string, Problem>();
  const add = (problem: Problem): void => void problems.set(describeProblem(problem), problem);
  const report: Report = (severity, origin, message, remedy) => add({ severity, message, remedy, ...origin });

  let login = unusableLogin(host);
  try {
    const variables = new HostVariables(inventory, host, report);
    variables.checkSupport();
    const { server, setup } = serverOf(inventory, variables, workstation, report);
    login = { jumps: [], sudoPassword: variables.sealed('sudoPassword'), ...server.hop };
    const way =
      hasBastion && host !== BASTION && takesBastion(variables, server, report)
        ? throughBastion(inventory, server, setup)
        : wayTo(server, setup);
    Object.assign(login, way);
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    error.problems.forEach(add);
  }
  return { login, problems: [...problems.values()] };
}

function serverOf(
  inventory: Inventory,
  variables: HostVariables,
  workstation: Workstation,
  report: Report,
): { server: Server; setup: Setup } {
  const options = variables.sshOptions(workstation);
  const agentSocket = variables.option('agentSocket')?.words[0];
  const setup: Setup = {
    workstation,
    config: workstation.config(options.findLast(({ name }) => name === 'configfile')),
    report,
    acceptNewHostKeys: variables.flag('acceptNewHostKeys') ?? false,
    agentSocket: agentSocket === undefined || agentSocket === 'none' ? agentSocket : workstation.path(agentSocket),
    passphrase: variables.sealed('passphrase'),
  };
  const address = variables.option('address');
  const origin = address?.origin ?? ((): Origin => inventory.hostOrigin(variables.host));
  const server = resolveServer(address?.words[0] ?? variables.host, origin, options, setup);
  server.hop.password = variables.sealed('password');
  return { server, setup };
}

/** In Kubespray the bastion is only the default of `ansible_ssh_common_args`, so setting that turns it off. */
function takesBastion(variables: HostVariables, server: Server, report: Report): boolean {
  const commonArgs = variables.option('commonArgs');
  if (commonArgs && !server.proxy) {
    report(
      'warning',
      commonArgs.origin(),
      `As in Kubespray, the host ${BASTION} is not used where ansible_ssh_common_args is set.`,
      'To go through it, add -o ProxyJump=USER@ADDRESS there.',
    );
  }
  return commonArgs === undefined;
}

function throughBastion(inventory: Inventory, target: Server, { workstation, report }: Setup): Way {
  const { server, setup } = serverOf(inventory, new HostVariables(inventory, BASTION, report), workstation, report);
  const before = wayTo(server, setup, 1);
  return { ...before, jumps: [...before.jumps, borrowing(server, target.hop).hop] };
}

function unusableLogin(address: string): Login {
  return {
    address,
    port: 22,
    user: '',
    identityFiles: [],
    knownHostsFiles: [],
    newHostKeys: 'refuse',
    connectTimeoutSeconds: 10,
    jumps: [],
  };
}
