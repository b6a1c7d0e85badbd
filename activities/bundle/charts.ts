/** Gets a chart's archive as `helm pull` would, from a repository, a registry or a URL. */
import semver from 'semver';
import { parse } from 'yaml';
import { z } from 'zod';
import type { Chart } from '../../cluster/addons/addon.ts';
import { isArchive } from '../../cluster/addons/helm-script.ts';
import { addressOf, describeChart, type Download } from '../../cluster/bundle/format.ts';
import { imageNamed } from '../../cluster/bundle/image-name.ts';
import { basic, type Registries } from '../../cluster/bundle/registries.ts';
import { Refused } from '../../cluster/problem.ts';
import type { Cache } from './cache.ts';
import { follow, fromAny, readSmall, type Line, type Request } from './http.ts';
import { Repository } from './registry.ts';

export type PulledChart = Download & { version?: string };

const CONTENT = 'application/vnd.cncf.helm.chart.content.v1.tar+gzip';
const LARGEST_CHART_MIB = 100;
const LARGEST_INDEX_MIB = 64;

const listed = z.array(z.object({ version: z.string(), urls: z.array(z.string()), digest: z.string().optional() }));

/** Helm joins the terms of a range with commas. With no version, it takes the newest that is no pre-release. */
function chosen(versions: string[], asked = '*'): string | undefined {
  if (versions.includes(asked)) return asked;
  return semver.maxSatisfying(versions, asked.replaceAll(',', ' '), { loose: true }) ?? undefined;
}

function fromRepository(line: Line, cache: Cache, chart: Chart): Promise<PulledChart> {
  const { credentials, repository = '' } = chart;
  const base = new URL(repository);
  base.pathname = base.pathname.replace(/\/*$/, '/');
  const request = (path: string): Request => {
    const url = new URL(path, base);
    const isOwn = url.origin === base.origin;
    if (isOwn) url.search ||= base.search;
    const login = isOwn && credentials ? basic(credentials.username, credentials.password) : undefined;
    return { url: url.href, headers: login ? { authorization: login } : {} };
  };
  return fromAny(line, describeChart(chart), [request('index.yaml')], async (index) => {
    const text = (await readSmall(line, index, LARGEST_INDEX_MIB)).toString();
    const all = parse(text, { schema: 'failsafe', uniqueKeys: false, logLevel: 'error' }) as {
      entries?: Record<string, unknown>;
    } | null;
    const entries = listed.safeParse(all?.entries?.[chart.chart]).data ?? [];
    const version = chosen(
      entries.map((one) => one.version),
      chart.version,
    );
    const { urls: [url] = [], digest } = entries.find((one) => one.version === version) ?? {};
    if (url === undefined) throw new Error('it lists no such chart and version');
    const expected = digest ? `sha256:${digest.replace(/^sha256:/, '')}` : undefined;
    return { ...(await cache.receive(expected, (newSink) => follow(line, request(url), newSink))), version };
  });
}

async function fromRegistry(line: Line, cache: Cache, chart: Chart, registries: Registries): Promise<PulledChart> {
  const name = chart.chart.slice('oci://'.length);
  const { registry, tag, digest } = imageNamed(name);
  const version = chart.version ?? (tag === 'latest' ? undefined : tag);
  if (digest === undefined && !semver.valid(version))
    throw new Refused(`Keelson fetches ${describeChart(chart)} from a registry only by an exact version. Name one.`);
  const credentials = [...(chart.credentials ? [{ registry, ...chart.credentials }] : []), ...registries.credentials];
  const repository = new Repository(line, cache, name, { ...registries, credentials });
  // A tag cannot hold a plus.
  const { layers } = await repository.document(digest ?? String(version).replaceAll('+', '_'));
  const content = layers.find(({ mediaType }) => mediaType === CONTENT);
  if (content === undefined) throw new Refused(`${name} is not a chart.`);
  return { ...(await cache.keep(await repository.content(content, LARGEST_CHART_MIB))), version };
}

export function pullChart(line: Line, cache: Cache, chart: Chart, registries: Registries): Promise<PulledChart> {
  if (isArchive(chart)) {
    return fromAny(line, describeChart(chart), [{ url: chart.chart }], (request) =>
      cache.receive(chart.digest, (newSink) => follow(line, request, newSink)),
    );
  }
  return cache.once(
    `chart ${addressOf(chart)} ${chart.version}`,
    (found) => [found],
    () => (chart.repository ? fromRepository(line, cache, chart) : fromRegistry(line, cache, chart, registries)),
    !semver.valid(chart.version),
  );
}
