import type { BackupSettings } from '../cluster/backup/settings.ts';
import type { JsonObject } from '../cluster/json.ts';
import type { Login } from '../cluster/login.ts';
import type { Machine } from '../cluster/machine.ts';
import { Refused, type Problem } from '../cluster/problem.ts';
import { describeSource, type InventoryRequest } from '../cluster/request.ts';
import type { InventorySecretRef } from '../cluster/sealed.ts';
import type { Spec } from '../cluster/spec.ts';
import type { Inventory } from './ansible/inventory.ts';
import { readInventory } from './ansible/read.ts';
import { literalSecrets } from './checks/request.ts';
import { ClusterScope } from './cluster-scope.ts';
import { Definitions } from './definitions.ts';
import { conventionsOf } from './dialect.ts';
import { factsOf } from './facts.ts';
import { Findings } from './findings.ts';
import { loginOf } from './login/login.ts';
import { membersOf } from './members.ts';
import { InventoryOrigin } from './origin.ts';
import { Reader } from './reader.ts';
import { secretAt } from './secret.ts';
import { backupOf } from './spec/backup.ts';
import { buildSpec } from './spec/build.ts';
import type { Dialect } from './variables/variable.ts';

export interface LoadedInventory {
  origin: InventoryOrigin;
  dialect: Dialect;
  /** With the groups and the role defaults that the dialect adds. */
  inventory: Inventory;
  /** For the cluster's hosts alone. Throws `Refused`. */
  logins(): { name: string; login: Login }[];
  /**
   * A bad value is reported and replaced by its default, so that a rescue can go on. What needs the facts of a host
   * that is not among `machines` is left for later. `unbuilt` is what the inventory rightly asks for and Keelson lacks.
   * `implied` is what an adopted cluster was found to be, and takes the place of defaults.
   */
  spec(
    machines?: ReadonlyMap<string, Machine>,
    implied?: JsonObject,
  ): { spec: Spec; problems: Problem[]; unbuilt: Problem[] };
  /** Unless `strict` is false, throws `Refused` for a bad value of these variables, and of no others. */
  backup(strict?: boolean): BackupSettings;
  secret(ref: InventorySecretRef): string;
}

function withFacts(inventory: Inventory, machines: ReadonlyMap<string, Machine>): Inventory {
  const known = new Map<string, JsonObject>();
  return inventory.within({
    facts(host) {
      const machine = machines.get(host);
      if (machine && !known.has(host)) known.set(host, factsOf(machine));
      return known.get(host);
    },
  });
}

export async function loadInventory(source: InventoryRequest | InventoryOrigin): Promise<LoadedInventory> {
  const origin = source instanceof InventoryOrigin ? source : await InventoryOrigin.of(source);
  const { pinned: request, local } = origin;
  const conventions = await origin.naming(async () => conventionsOf(await readInventory(local)));
  const { dialect, inventory } = conventions;
  const directory = local.directory ?? process.cwd();
  const members = membersOf(conventions);
  const [firstHost = inventory.hosts[0]] = members.all;
  if (firstHost === undefined) {
    const message = `${[request.inventory].flat().map(describeSource).join(', ')} has no hosts. Add some to ${conventions.groups.controlPlanes}.`;
    throw new Refused([...origin.name(inventory.warnings), { severity: 'error', message }]);
  }

  const selectedBy = (findings: Findings): Set<string> => {
    try {
      return new Set(request.limit === undefined ? members.all : inventory.select(request.limit));
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      for (const problem of error.problems) findings.add(problem);
      return new Set();
    }
  };
  const loginWith = (findings: Findings, host: string): Login => {
    const { login, problems } = loginOf(inventory, host, { directory });
    for (const problem of problems) findings.add(problem);
    return login;
  };

  const readerFor = (findings: Findings, machines?: ReadonlyMap<string, Machine>, implied?: JsonObject): Reader => {
    const defaults = { ...conventions.defaults, ...implied };
    const definitions = new Definitions(inventory, members.all.length > 0 ? members.all : [firstHost], defaults);
    const around = implied ? inventory.within({ defaults: implied }) : inventory;
    const evaluated = machines ? withFacts(around, machines) : around;
    return new Reader({ inventory: evaluated, dialect, defaults, definitions, machines, implied, directory }, findings);
  };

  return {
    origin,
    dialect,
    inventory,
    secret: (ref) => secretAt(inventory, ref),
    logins() {
      const findings = new Findings();
      const logins = members.all.map((name) => ({ name, login: loginWith(findings, name) }));
      const errors = [...literalSecrets(request), ...findings.problems].filter(({ severity }) => severity === 'error');
      if (errors.length > 0) throw new Refused(origin.name(errors));
      return origin.seal(logins);
    },
    backup(strict = true) {
      const findings = new Findings();
      const settings = backupOf(new ClusterScope(readerFor(findings), firstHost, members));
      const errors = findings.problems.filter(({ severity }) => severity === 'error');
      if (strict && errors.length > 0) throw new Refused(origin.name(errors));
      return origin.seal(settings);
    },
    spec(machines, implied) {
      const findings = new Findings();
      for (const problem of [...origin.warnings, ...inventory.warnings, ...literalSecrets(request)])
        findings.add(problem);
      // The cluster's own settings may need facts, so a control plane that has answered speaks for it.
      const speaker = [...members.controlPlanes].find((host) => machines?.has(host)) ?? firstHost;
      const spec = buildSpec(readerFor(findings, machines, implied), {
        request,
        members,
        firstHost: speaker,
        selected: selectedBy(findings),
        loginOf: (host) => loginWith(findings, host),
      });
      return { spec: origin.seal(spec), ...origin.name({ problems: findings.problems, unbuilt: findings.unbuilt }) };
    },
  };
}
