/** All that the sweep lets differ from an undisturbed run, each with its reason. */
import type { Survey } from '../../activities/survey/survey.ts';
import { canonical } from '../../cluster/json.ts';
import type { Host } from '../sim/host.ts';
import type { World } from '../sim/world.ts';
import type { Outcome } from './attempt.ts';
import type { Way } from './points.ts';
import type { Step } from './record.ts';

const IGNORED: [RegExp, string][] = [
  [/^\/proc\/(\d+|uptime|self)$/, 'Processes are compared by themselves.'],
  [/^\/var\/log$|^\/var\/lib\/keelson\/(output\.log|jobs\/[^/]+\/log)$/, 'A log tells of the interruption.'],
  [
    /^\/var\/lib\/keelson\/jobs\/kubeadm-upgrade-[^/]+\/script$/,
    "An upgrade's job is kept, and a second run begins otherwise.",
  ],
  [/^\/run\/[^/]+\.lock$|^\/var\/(lib|cache)\/keelson\/.*\.lock$/, 'A lock is an empty file, made when first taken.'],
  [/^\/etc\/kubernetes\/tmp$/, 'kubeadm keeps a copy of what it replaces, each time that it runs.'],
  [/^\/var\/lib\/keelson\/snapshots$/, 'Any member may hold a snapshot, so their names are compared for all together.'],
  [/^\/var\/lib\/keelson\/last-backup\.json$/, 'A host that is away gets no note, and only the latest of all is read.'],
];

export function isIgnored(path: string): boolean {
  return IGNORED.some(([pattern]) => pattern.test(path));
}

/** A reset removes the files that set the kernel's parameters, and leaves their values until the host next starts. */
export function hasKernelSettings({ disk }: Host): boolean {
  return !disk.walk('/etc/sysctl.d').next().done;
}

/** A join that is taken back sets its member's data aside, since Keelson deletes etcd's data only when told to. */
export function mayBeExtra(place: string): boolean {
  return /:\/var\/lib\/etcd[\w-]*\.set-aside-/.test(place);
}

/** The published endpoint moves to another control plane if its own is away at that moment. */
export function withAnyEndpoint(world: World, text: string): string {
  return text.replace(/10\.77\.\d+\.\d+(?=:6443)|(?<=127\.0\.0\.1[\Wn]{1,12})10\.77\.\d+\.\d+/g, (address) =>
    world.find(address)?.running('kube-apiserver') ? 'A CONTROL PLANE' : address,
  );
}

/** etcd reads these only while it has no data, and a member that restarts after its join no longer gets them. */
export function withoutJoining(env: Record<string, string>): [string, string][] {
  return Object.entries(env).filter(([name]) => !name.startsWith('ETCD_INITIAL_CLUSTER'));
}

/** Slack takes no key by which it could know a message again, so one whose answer is lost is posted twice. */
export const REPEATED = new Set(['postToSlack']);

/** Times and random names. */
const INCIDENTAL: [RegExp, string][] = [
  [/\d{4}-?\d\d-?\d\d[T-]\d\d[:-]?\d\d[:-]?\d\d(\.\d+)?Z?/g, 'TIME'],
  [/\b[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}\b/g, 'UUID'],
  [/\b1[7-9]\d{8}\b/g, 'SECONDS'],
  [/("member":")\d+/g, '$1ID'],
  [/(BEGIN AGE ENCRYPTED FILE-----)[^-]*/g, '$1'],
  [/KEELSON_REVISION\W+(value\W+)?[\da-f]{16}"?/g, 'REVISION'],
];

export function withoutIncidentals(text: string): string {
  // etcd lists its members by their ids, which are random.
  const sorted = text.replace(
    /(initial.cluster\W+)(\w+=https[\w=:/.,]+)/gi,
    (_all, flag, list) => flag + list.split(',').sort().join(),
  );
  return INCIDENTAL.reduce((rest, [pattern, name]) => rest.replace(pattern, name), sorted);
}

/** The workflow goes on if it fails, as it does on a retry that finds no API. A token that it leaves is still a flaw. */
export const UNHEEDED = ['deleteTokens'];

/** These report what the last attempt did, and their result is at most printed. What they did is compared in the world. */
const REPORTING = ['saveSnapshot', 'pruneBackups', 'breakLeases'];

export function essenceOf(activity: string, result: unknown): unknown {
  if (activity.startsWith('schedule')) return { ...(result as object), existed: undefined };
  return REPORTING.includes(activity) ? undefined : result;
}

/** They change no host, and to them a host that does not answer is a finding. */
const LOOKING =
  /^(survey|inspect|read|check(?!Quorum)|look|discover|preview|reportCertificates|sealKubeconfig|scheduleBackups|scheduleDrift)/;

/** `unlock` is a rescue, and waits for no host. It lists those that it freed, and a person runs it again for the rest. */
export function passesOver({ info }: Step, way: Way): string | undefined {
  return info.activityType === 'breakLeases' && way === 'restart' ? 'It passed over a host that was away.' : undefined;
}

/** Why an activity may rightly give another answer. It is then run again, as a person would, and must give the same. */
export function mayAnswerOtherwise({ info, outcome: expected }: Step, way: Way, outcome: Outcome): string | undefined {
  if (!LOOKING.test(info.activityType) || (way !== 'ssh' && way !== 'restart')) return undefined;
  const [wanted, found] = [expected, outcome].map((one) => ('result' in one ? one.result : {}) as Partial<Survey>);
  // Another plan that is ready could be approved and carried out, so it must say what it goes without.
  const warns = (found?.plan?.problems.length ?? 0) > (wanted?.plan?.problems.length ?? 0);
  // A removal takes first the etcd member that is down.
  const [some, others] = [wanted, found].map((one) =>
    one?.plan?.changes
      .map(({ reason, ...change }) => canonical(change))
      .sort()
      .join(),
  );
  const reorders = info.activityType === 'surveyRemoval' && some === others;
  if (found?.verdict === 'ready' && found.plan?.hash !== wanted?.plan?.hash && !warns && !reorders) return undefined;
  return 'It reports that a host did not answer.';
}
