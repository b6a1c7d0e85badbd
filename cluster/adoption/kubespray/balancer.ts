/** Kubespray's nginx-proxy or haproxy. Its manifest has the path of Keelson's, so a host can never have both. */
import { listAt } from '../../addons/patch.ts';
import { runsBalancer } from '../../endpoints.ts';
import { merge, same, type Json, type JsonObject } from '../../json.ts';
import { KUBERNETES } from '../../layout.ts';
import type { Findings } from '../../planner/findings.ts';
import { MANAGED_NOTICE } from '../../render/unit.ts';
import type { NodeScope } from '../../scope.ts';
import { at } from '../../settings.ts';
import type { BalancerSettings, HostFile } from '../../spec.ts';
import { fromYaml, toYaml } from '../../yaml.ts';
import type { Found } from '../found.ts';
import { BALANCER_FOLDERS } from './remembered.ts';

type Kind = BalancerSettings['kind'];

interface Layout {
  manifest: string;
  config: string;
  /** The heading of the API servers' section, and its body. */
  section: RegExp;
  /** What comes before a backend on its line, and the backend. */
  server: RegExp;
  listener: RegExp;
}

const LAYOUTS: Record<Kind, Layout> = {
  nginx: {
    manifest: `${KUBERNETES.manifests}/nginx-proxy.yml`,
    config: `${BALANCER_FOLDERS.nginx}/nginx.conf`,
    section: /(\bupstream\s+kube_apiserver\s*\{)([^}]*)/,
    server: /^([ \t]*server[ \t]+)([^\s;]+:\d+)/,
    listener: /^\s*listen\s+127\.0\.0\.1:(\d+)/m,
  },
  haproxy: {
    manifest: `${KUBERNETES.manifests}/haproxy.yml`,
    config: `${BALANCER_FOLDERS.haproxy}/haproxy.cfg`,
    section: /(^backend[ \t]+kube_api_backend\b.*)((?:\n(?:[ \t#].*)?$)*)/m,
    server: /^([ \t]*server[ \t]+\S+[ \t]+)(\S+:\d+)/,
    listener: /^\s*bind\s+127\.0\.0\.1:(\d+)/m,
  },
};

const KINDS = Object.keys(LAYOUTS) as Kind[];

export const BALANCER_FILES = Object.values(LAYOUTS).flatMap(({ manifest, config }) => [manifest, config]);

export function balancersOn({ files }: Found): Kind[] {
  return KINDS.filter((kind) => files[LAYOUTS[kind].manifest] !== undefined);
}

function backendsIn(text: string, { server }: Layout): string[] {
  return [...new Set(text.split('\n').flatMap((line) => server.exec(line)?.[2] ?? []))];
}

/** A new line is modelled on the first, so that it gets the same options. */
function withBackends(live: string, backends: string[], layout: Layout): string {
  const { section, server } = layout;
  return live.replace(section, (_whole, heading: string, body: string) => {
    const lines = body.split('\n');
    const first = lines.findIndex((line) => server.test(line));
    const lineFor = (backend: string): string =>
      (lines[first] ?? '').replace(server, (_line, before: string) => {
        const name = `api-${backend.replace(/\W+/g, '-')}`;
        return `${before.replace(/(server[ \t]+)\S+/, `$1${name}`)}${backend}`;
      });
    const added = backends.filter((backend) => !backendsIn(body, layout).includes(backend)).map(lineFor);
    const stays = (line: string): boolean => backendsIn(line, layout).every((backend) => backends.includes(backend));
    return (
      heading +
      lines
        .toSpliced(first, 0, ...added)
        .filter(stays)
        .join('\n')
    );
  });
}

function portsIn(config: string): string {
  const ports = [...config.matchAll(/^\s*(?:listen|bind)\s+(?:\S*:)?(\d+)\b/gm)].map(([, port]) => port);
  return [...new Set(ports)].sort().join();
}

/** While only the control planes change, only their lines do. */
function revisedConfig(wanted: string, applied: string, live: string, layout: Layout): string | undefined {
  const rest = (text: string): string =>
    text
      .split('\n')
      .filter((line) => !layout.server.test(line) && !/^\s*retries /.test(line))
      .join('\n');
  const editable = backendsIn(layout.section.exec(live)?.[2] ?? '', layout).length > 0;
  const fits = rest(wanted) === rest(applied) && portsIn(live) === portsIn(wanted);
  return editable && fits ? withBackends(live, backendsIn(wanted, layout), layout) : undefined;
}

function containerIn(manifest: string): JsonObject {
  return listAt(fromYaml(manifest), 'spec', 'containers')[0] ?? {};
}

export function balancerOn(found: Found): { kind: Kind; container: JsonObject } | undefined {
  const [kind] = balancersOn(found);
  return kind && { kind, container: containerIn(found.files[LAYOUTS[kind].manifest] ?? '') };
}

function healthPortIn(manifest: string): Json | undefined {
  return at(containerIn(manifest), 'livenessProbe', 'httpGet', 'port');
}

function revisedManifest(wanted: string, live: string): string | undefined {
  const [asked, found] = [containerIn(wanted), containerIn(live)];
  if (found.image === undefined || healthPortIn(wanted) !== healthPortIn(live)) return undefined;
  const revised = merge(found, { image: asked.image ?? '', resources: asked.resources ?? {} });
  if (same(revised, found)) return live;
  const pod = fromYaml(live);
  return toYaml(merge(pod, { spec: { containers: listAt(pod, 'spec', 'containers').with(0, revised) } }));
}

/** Kubespray's file, edited in place. Undefined if the change is such that Keelson has to write its own. */
export function revisedBalancer({ path, content }: HostFile, applied: string, live: string): string | undefined {
  const layout = Object.values(LAYOUTS).find(({ config, manifest }) => path === config || path === manifest);
  if (layout === undefined || live.startsWith(MANAGED_NOTICE)) return undefined;
  return path === layout.config ? revisedConfig(content, applied, live, layout) : revisedManifest(content, live);
}

export function checkBalancer({ cluster, host }: NodeScope, found: Found, findings: Findings): void {
  const [kind, second] = balancersOn(found);
  if (kind === undefined) return;
  const refuse = (message: string, remedy: string): void => findings.refuse(message, remedy, host.name);
  const { manifest, config, listener } = LAYOUTS[kind];
  if (second) return refuse(`It has both ${manifest} and ${LAYOUTS[second].manifest}.`, 'Delete the one that fails.');

  const port = Number(listener.exec(found.files[config] ?? '')?.[1]);
  const wanted = cluster.api.localBalancer;
  const folders = listAt(fromYaml(found.files[manifest] ?? ''), 'spec', 'volumes').map((one) =>
    String(at(one, 'hostPath', 'path')).replace(/\/$/, ''),
  );
  if (!folders.includes(BALANCER_FOLDERS[kind]) || Number.isNaN(port)) {
    refuse(`${manifest} does not run a balancer on loopback from ${config}.`, 'Move its configuration there.');
  } else if (wanted === undefined) {
    // Its backends would not follow the control planes.
    const message = `It runs ${kind} as a balancer on port ${port}, and the inventory asks for none.`;
    const remedy = `Set loadbalancer_apiserver_localhost: true, or delete ${manifest} once nothing uses it.`;
    const isUsed = /^(localhost|127\.0\.0\.1|\[::1\]):(\d+)$/.exec(found.seen.kubeletEndpoint ?? '')?.[2] === `${port}`;
    findings[isUsed && !host.roles.controlPlane ? 'refuse' : 'warn'](message, remedy, host.name);
  } else if (wanted.kind !== kind || wanted.port !== port) {
    refuse(
      `Its balancer is ${kind} on port ${port}, and the inventory has ${wanted.kind} on port ${wanted.port}.`,
      `Set loadbalancer_apiserver_type: ${kind} and loadbalancer_apiserver_port: ${port}. The type can change after adoption.`,
    );
  } else if (!runsBalancer(cluster, host)) {
    findings.warn(`It needs no balancer, and ${manifest} stays as it is.`, 'Delete that file.', host.name);
  }
}

/** The pod and its configuration are both Keelson's to write where there is none, or where its health port is another. */
export function untrueOfBalancer({ cluster, host }: NodeScope, { files }: Found): string[] {
  const wanted = cluster.api.localBalancer;
  if (wanted === undefined || !runsBalancer(cluster, host)) return [];
  const manifest = files[LAYOUTS[wanted.kind].manifest];
  return manifest !== undefined && healthPortIn(manifest) === wanted.healthPort ? [] : ['balancer', 'balancer-config'];
}
