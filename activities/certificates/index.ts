import type { PinnedSpec } from '../../cluster/pinned.ts';
import type { InventoryRequest } from '../../cluster/request.ts';
import { asActivity, scoped } from '../define.ts';
import { restartKubelet } from '../host/kubelet.ts';
import type { Secrets } from '../secrets.ts';
import type { Attempt } from '../session.ts';
import type { Shells } from '../ssh/shell.ts';
import { forgetRotation, handOutAuthorities, mintAuthorities } from './authorities.ts';
import { setRenewalSchedule, setRenewalTimer } from './automatic.ts';
import { approveKubelet, reissueKubeletCertificate, waitUntilHeard } from './kubelet.ts';
import { publishBothAuthorities, publishNewAuthority } from './publish.ts';
import { reissueCertificates, serveCertificates } from './renew.ts';
import { reportCertificates } from './report.ts';
import {
  dropOldAuthorities,
  moveKubeletToNewAuthority,
  signWithNewAuthorities,
  trustBothAuthorities,
} from './rotate.ts';
import { surveyRenewal, surveyRotation, surveySchedule } from './survey.ts';

const STEPS = {
  reissueCertificates,
  serveCertificates,
  restartKubelet,
  reissueKubeletCertificate,
  waitUntilHeard,
  approveKubelet,
  setRenewalTimer,
  mintAuthorities,
  handOutAuthorities,
  trustBothAuthorities,
  publishBothAuthorities,
  signWithNewAuthorities,
  moveKubeletToNewAuthority,
  dropOldAuthorities,
  publishNewAuthority,
  forgetRotation,
};

// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- `Activities` is derived from it.
export function certificateActivities(shells: Shells) {
  const reading =
    <Options, Found>(
      read: (attempt: Attempt, secrets: Secrets, options: Options, pinned?: PinnedSpec) => Promise<Found>,
    ) =>
    (request: InventoryRequest, options: Options, pinned?: PinnedSpec | null): Promise<Found> =>
      asActivity(shells, pinned?.cluster.origin ?? request, (attempt, secrets) =>
        read(attempt, secrets, options, pinned ?? undefined),
      );
  return {
    ...scoped(shells, STEPS),
    reportCertificates: reading(reportCertificates),
    surveyRenewal: reading(surveyRenewal),
    surveyRotation: reading(surveyRotation),
    surveySchedule: reading(surveySchedule),
    setRenewalSchedule: (origin: InventoryRequest, clusterId: string, calendar: string | null) =>
      asActivity(shells, origin, () => setRenewalSchedule(origin, clusterId, calendar)),
  };
}
