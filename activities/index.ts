import type { PinnedSpec } from '../cluster/pinned.ts';
import type { InventoryRequest } from '../cluster/request.ts';
import { addonActivities } from './addons/index.ts';
import { adoptionActivities } from './adoption/index.ts';
import { configureCluster } from './api/configure.ts';
import { drainNode, uncordonNode } from './api/drain.ts';
import { waitUntilReady } from './api/nodes.ts';
import { proveCluster } from './api/prove.ts';
import { refreshHost } from './api/refresh.ts';
import { deleteTokens } from './api/tokens.ts';
import { createOperationActivities } from './approval/index.ts';
import { certificateActivities } from './certificates/index.ts';
import { backupActivities } from './backup/index.ts';
import { asActivity, oneNamespace, scoped } from './define.ts';
import { checkQuorum } from './etcd/members.ts';
import { saveSnapshot } from './etcd/snapshot.ts';
import { fleetActivities } from './fleet/index.ts';
import { runHook } from './host/hooks.ts';
import { stageDownloads } from './host/stage.ts';
import { reboot, updatePackages } from './host/system-upgrade.ts';
import { stageImages } from './host/images.ts';
import { releaseLease, takeLease } from './host/lease.ts';
import { prepareHost } from './host/prepare.ts';
import { initCluster } from './kubeadm/init.ts';
import { joinNode } from './kubeadm/join.ts';
import { MEMBER_STEPS } from './member-steps.ts';
import { oversightActivities } from './oversight.ts';
import { restoreActivities } from './restore/index.ts';
import { keepCheckpoint, rollBack } from './rollout/checkpoint.ts';
import { updateNode } from './rollout/update.ts';
import { upgradeNodeConfig } from './rollout/upgrade-config.ts';
import { createShells } from './ssh/pool.ts';
import type { Shells } from './ssh/shell.ts';
import { discover } from './survey/discover.ts';
import { readHistory } from './survey/history.ts';
import { breakLeases, inspect, sealKubeconfig } from './survey/inspect.ts';
import { survey, surveyAgain, type SurveyOptions } from './survey/survey.ts';
import { teardownSurveys } from './survey/teardown.ts';
import { provisionHost } from './systems/provision.ts';

/** Each takes a scope. Their names are in histories, so one that has been released stays. */
const STEPS = {
  takeLease,
  releaseLease,
  provisionHost,
  stageDownloads,
  stageImages,
  prepareHost,
  initCluster,
  joinNode,
  deleteTokens,
  configureCluster,
  refreshHost,
  proveCluster,
  saveSnapshot,
  checkQuorum,
  drainNode,
  uncordonNode,
  keepCheckpoint,
  upgradeNodeConfig,
  updateNode,
  waitUntilReady,
  rollBack,
  runHook,
  updatePackages,
  reboot,
};

// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- `Activities` is derived from it.
function clusterActivities(shells: Shells) {
  const surveys = {
    survey: (request: InventoryRequest, options: SurveyOptions) =>
      asActivity(shells, request, (attempt, secrets) => survey(attempt, secrets, options)),
    surveyAgain: (spec: PinnedSpec, options: SurveyOptions) =>
      asActivity(shells, spec.cluster.origin, (attempt, secrets) => surveyAgain(attempt, secrets, spec, options)),
    inspect: (request: InventoryRequest) => asActivity(shells, request, inspect),
    discover: (request: InventoryRequest) =>
      asActivity(shells, request, (attempt, secrets) => discover(attempt, secrets, request)),
    readHistory: (request: InventoryRequest) => asActivity(shells, request, readHistory),
    sealKubeconfig: (request: InventoryRequest, recipient: string) =>
      asActivity(shells, request, (attempt, secrets) => sealKubeconfig(attempt, secrets, recipient)),
    breakLeases: (request: InventoryRequest, force: boolean) =>
      asActivity(shells, request, (attempt, secrets) => breakLeases(attempt, secrets, force)),
  };
  return oneNamespace(
    surveys,
    scoped(shells, STEPS),
    scoped(shells, MEMBER_STEPS),
    addonActivities(shells),
    adoptionActivities(shells),
    teardownSurveys(shells),
    certificateActivities(shells),
    backupActivities(shells),
    oversightActivities(shells),
    restoreActivities(shells),
    fleetActivities(shells),
  );
}

export type Activities = ReturnType<typeof clusterActivities>;

/** Activities need nothing from earlier calls, so any of them can run on a worker that has just started. */
export function createActivities(shells: Shells = createShells()): { activities: object; close(): Promise<void> } {
  return {
    activities: oneNamespace(clusterActivities(shells), createOperationActivities(process.env)),
    close: () => shells.close(),
  };
}
