import type { CertificateReport } from '../../cluster/certificates/expiry.ts';
import type { InventoryRequest } from '../../cluster/request.ts';
import { briefly } from '../activities.ts';
import { requestOf } from '../input.ts';
import { errand } from '../errands.ts';

export { renewCertificates } from './renew.ts';
export { rotateCa } from './rotate.ts';
export { scheduleRenewal } from './schedule.ts';

export async function inspectCertificates(
  input: InventoryRequest & { withinDays?: number },
): Promise<CertificateReport> {
  return errand(briefly.reportCertificates(requestOf(input), { withinDays: input.withinDays }));
}
