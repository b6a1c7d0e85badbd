import type { Chart } from '../../../cluster/addons/addon.ts';
import type { Scope } from '../../scope.ts';
import type { Name } from '../../variables/table.ts';
import { isUrl, localFile } from './files.ts';

export type ChartEntry = Omit<Chart, 'credentials'> & { username?: string; password?: string };

/** `clear` is the entry without seals, and `variable` is where its faults are reported. */
export function chartOf(
  scope: Scope,
  variable: Name,
  entry: ChartEntry,
  clear: Pick<Chart, 'chart' | 'repository'>,
): Chart {
  const { username, password, ...given } = entry;
  const refuse = (fault: string, remedy: string): void =>
    scope.refuse(variable, `The chart of ${entry.release} ${fault}.`, remedy);
  if ((username === undefined) !== (password === undefined))
    refuse('has half a login', 'Give a username and a password.');
  const chart: Chart = { ...given, ...(username && password && { credentials: { username, password } }) };

  const isAddress = isUrl(clear.chart) || clear.chart.startsWith('oci://');
  const isArchive = isUrl(clear.chart) || (!isAddress && clear.repository === undefined);
  if (isAddress && clear.repository !== undefined) refuse('has both an address and a repository', 'Remove one.');
  if (!isArchive) {
    if (chart.digest !== undefined) refuse('is no archive, and has a checksum', 'Pin it by its version.');
    const inRegistry = !isAddress && clear.repository?.startsWith('oci://');
    return inRegistry
      ? { ...chart, chart: `${chart.repository?.replace(/\/$/, '')}/${chart.chart}`, repository: undefined }
      : chart;
  }
  if (chart.credentials) refuse('is an archive, and has a login', 'Put the login into its URL.');
  if (isAddress) return chart;
  if (!/\.(tgz|tar\.gz)$/.test(clear.chart)) {
    refuse('has no repository', 'Give one, or name an archive from `helm package`.');
    return chart;
  }
  const file = localFile(scope, variable, clear.chart);
  return { ...chart, chart: file?.url ?? chart.chart, digest: chart.digest ?? file?.digest };
}
