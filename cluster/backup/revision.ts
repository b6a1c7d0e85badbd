/** More than etcd can write in a second. */
const REVISIONS_PER_SECOND = 100_000;
const LEAST_BUMP = 1_000_000_000;

/**
 * Clients' caches go wrong unless the restored revision is above any that they have seen, and a dead etcd cannot say
 * which that was. A fixed bump would repeat the revisions of an earlier restore of the same backup, so the clock gives it.
 */
export function revisionBump(saved: number, restoredAt: string): number {
  const bump = Math.floor(Date.parse(restoredAt) / 1000) * REVISIONS_PER_SECOND - saved;
  return bump > 0 ? bump : LEAST_BUMP;
}
