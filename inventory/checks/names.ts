import type { Json } from '../../cluster/json.ts';
import type { Problem } from '../../cluster/problem.ts';
import type { Spec } from '../../cluster/spec.ts';
import { mentionsIn, type Use } from '../definitions.ts';
import { likeness } from '../kubespray/likeness.ts';
import { isUsual, KUBESPRAY_NAMES } from '../kubespray/names.ts';
import { LOGIN_VARIABLES } from '../login/variables.ts';
import { show } from '../reader.ts';
import type { Scope } from '../scope.ts';
import { holdsSecret } from '../sealing.ts';
import { FIXED, REMOVED, WITHOUT_EFFECT } from '../variables/others.ts';
import { VARIABLES } from '../variables/table.ts';
import { checkLoops } from './loops.ts';
import { assertion } from './members.ts';
import { spellerFor, type Speller } from './spelling.ts';

const READ = [...VARIABLES.keys(), ...LOGIN_VARIABLES.map(({ name }) => name)];
const ACCEPTED = new Set([...READ, ...Object.values(WITHOUT_EFFECT).flat()]);
const SECRET_LOOKING = /pass|secret|token|key|cred/;

let speller: Speller | undefined;

function report(
  scope: Scope,
  { definition }: Use,
  severity: Problem['severity'],
  message: string,
  remedy: string,
): void {
  scope.reader.findings.add({ severity, message, remedy, ...definition.origin });
}

/** The value, for a message, unless it asks for nothing that Keelson would not do anyway. */
function unusual(scope: Scope, name: string, { definition, host }: Use): string | undefined {
  const accepted = (value: Json): boolean =>
    value === null || isUsual(name, value) || !!FIXED[name]?.accepts?.some((one) => likeness(one) === likeness(value));
  if (accepted(definition.raw)) return undefined;
  const { inventory, defaults } = scope.source;
  const given = scope.reader.evaluate(host, name);
  if (!given || accepted(given.value)) return undefined;
  if (Object.hasOwn(defaults, name)) {
    const byDefault = scope.reader.evaluate(
      host,
      name,
      inventory.within({ overrides: { [name]: defaults[name] ?? null } }),
    );
    // A default that needs facts cannot be compared until the host has answered.
    if (!byDefault || likeness(byDefault.value) === likeness(given.value)) return undefined;
  }
  const secret = SECRET_LOOKING.test(name) || holdsSecret(undefined, given);
  return secret && typeof given.value !== 'boolean' ? 'set' : show(given.value);
}

function checkKnown(scope: Scope, name: string, use: Use): void {
  const fixed = Object.hasOwn(FIXED, name) ? FIXED[name] : undefined;
  const feature = KUBESPRAY_NAMES.get(name);
  if (fixed ?? feature === 'core') {
    const value = unusual(scope, name, use);
    if (value === undefined) return;
    const [severity, outcome] = fixed?.harmless
      ? (['warning', 'does not act on'] as const)
      : (['error', 'cannot honour'] as const);
    report(
      scope,
      use,
      severity,
      `${name} is ${value}, which Keelson ${outcome}.`,
      fixed?.remedy ?? "Remove it, to accept Kubespray's default.",
    );
  } else if (
    feature === 'dropped' &&
    !isUsual(name, use.definition.raw) &&
    likeness(use.definition.raw) !== likeness(false)
  ) {
    report(scope, use, 'warning', `${name} has no effect: Kubespray does not read it.`, 'Remove it.');
  }
}

function checkUnknown(scope: Scope, spec: Spec, name: string, use: Use): void {
  speller ??= spellerFor([
    ...READ,
    ...Object.keys(FIXED),
    ...[...KUBESPRAY_NAMES].filter(([, feature]) => feature !== 'dropped').map(([known]) => known),
  ]);
  const guess = speller(name);
  if (name.startsWith('keelson_')) {
    const remedy = guess ? `Did you mean ${guess.meant}?` : "Keelson's variables are listed in docs/variables.md.";
    report(scope, use, 'error', `Keelson has no variable ${name}.`, remedy);
  } else if (guess) {
    // Beside the right name, another wording is the user's own, and a slip may be an override that does nothing.
    const isSet = scope.source.definitions.of(use.host).has(guess.meant);
    if (isSet && !guess.slip) return;
    const severity = guess.slip && !isSet && VARIABLES.has(guess.meant) ? assertion(spec) : 'warning';
    const remedy = `Did you mean ${guess.meant}? If it is your own, give it a name less like that one.`;
    report(scope, use, severity, `Nothing reads ${name}.`, remedy);
  }
}

/** Accounts for every variable that the table does not read, so that none is ignored in silence. */
export function checkNames(scope: Scope, spec: Spec): void {
  checkLoops(scope);
  const { uses } = scope.source.definitions;
  const definitions = [...uses.values()].flatMap((places) => [...places.keys()]);
  const referredTo = new Set(definitions.flatMap(({ raw }) => mentionsIn(raw)));
  for (const [name, places] of uses) {
    if (ACCEPTED.has(name)) continue;
    const feature = KUBESPRAY_NAMES.get(name);
    const known = Object.hasOwn(FIXED, name) || (feature !== undefined && feature !== 'dropped');
    for (const use of places.values()) {
      if (Object.hasOwn(REMOVED, name)) {
        report(scope, use, 'error', `Kubespray has removed ${name}.`, REMOVED[name] ?? '');
      } else if (known || (feature !== undefined && !referredTo.has(name))) {
        checkKnown(scope, name, use);
      } else if (name.startsWith('keelson_') || !referredTo.has(name)) {
        checkUnknown(scope, spec, name, use);
        break;
      }
    }
  }
}
