import type { InventoryRequest } from '../../cluster/request.ts';
import { asActivity, scoped } from '../define.ts';
import type { Shells } from '../ssh/shell.ts';
import { startControlPlane, startRestoredEtcd, parkControlPlane } from './control-plane.ts';
import { stopEtcd, switchData, unpackSnapshot } from './etcd-data.ts';
import { correctRestoredObjects, hearFromNode, reconnectNode } from './nodes.ts';
import { enrolRebuilt, rebuildHost, startRebuiltKubelet } from './rebuild.ts';
import { surveyRestore, surveyRestoreAgain, type RestoreSurvey } from './survey.ts';

const STEPS = {
  rebuildHost,
  unpackSnapshot,
  parkControlPlane,
  stopEtcd,
  switchData,
  startRebuiltKubelet,
  startRestoredEtcd,
  startControlPlane,
  enrolRebuilt,
  correctRestoredObjects,
  reconnectNode,
  hearFromNode,
};

// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- `Activities` is derived from it.
export function restoreActivities(shells: Shells) {
  return {
    ...scoped(shells, STEPS),
    surveyRestore: (request: InventoryRequest, backup: string | null) =>
      asActivity(shells, request, (attempt, secrets) => surveyRestore(attempt, secrets, request, backup ?? undefined)),
    surveyRestoreAgain: (pinned: Pick<RestoreSurvey, 'spec' | 'backup' | 'flaws'>) =>
      asActivity(shells, pinned.spec.cluster.origin, (attempt, secrets) =>
        surveyRestoreAgain(attempt, secrets, pinned),
      ),
  };
}
