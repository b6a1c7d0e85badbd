import { describe, expect, test } from 'vitest';
import { revisedBalancer } from '../../../../cluster/adoption/kubespray/balancer.ts';
import { balancerFiles, balancerReloadScript } from '../../../../cluster/render/balancer.ts';
import { fromYaml, toYaml } from '../../../../cluster/yaml.ts';
import { hostIn } from '../../facts.ts';
import { aSpec } from '../../specs.ts';
import { adopted, foundOn, refusalsOf } from './hosts.ts';

const [A, B, C, V6] = ['10.0.0.1:6443', '10.0.0.2:6443', '10.0.0.3:6443', '[fd00::4]:6443'];

const THEIRS = {
  nginx: {
    folder: '/etc/nginx',
    config: `stream {
  upstream kube_apiserver {
    server ${A} weight=2;
    server ${B} weight=2;
    }
  upstream mine {
    server 10.9.9.9:53;
  }
  server {
    listen   127.0.0.1:6443;
  }
}
http { server {
  listen 8081;
} }
`,
    line: (backend: string) => `    server ${backend} weight=2;`,
  },
  haproxy: {
    folder: '/etc/haproxy',
    config: `frontend healthz
  bind 0.0.0.0:8081
frontend kube_api_frontend
  bind 127.0.0.1:6443
backend kube_api_backend
  mode tcp

  server a ${A} check
  server b ${B} check
backend mine
  server dns 10.9.9.9:53
`,
    line: (backend: string) => ` ${backend} check`,
  },
};

describe.each(['nginx', 'haproxy'] as const)("Kubespray's %s", (kind) => {
  const { folder, config, line } = THEIRS[kind];
  const specWith = (settings: object = {}) => {
    const localBalancer = { kind, port: 6443, healthPort: 8081, ...settings };
    return adopted(aSpec({ controlPlanes: 1, workers: 1, cluster: { api: { localBalancer } } }), { balancer: kind });
  };
  const files = (backends: string[], spec = specWith()) => balancerFiles(spec.cluster, hostIn(spec, 'node2'), backends);
  const before = files([A, B]);
  const revised = (backends: string[], live = config) =>
    revisedBalancer(files(backends).config, before.config.content, live);
  const { containers, volumes } = fromYaml(before.manifest.content).spec;
  const manifest = toYaml({ metadata: { labels: { mine: 'yes' } }, spec: { containers, volumes } });

  test('is configured and reloaded in the folder that it mounts', () => {
    expect(before.config.path).toContain(`${folder}/`);
    expect(volumes[0].hostPath.path).toBe(folder);
    expect(balancerReloadScript(kind, hostIn(specWith(), 'node2')).source).toContain(`-ef '${folder}'`);
    expect(before.config.content).not.toContain('uid');
  });

  test('keeps its files while the control planes stay, in whatever order', () => {
    expect(revised([B, A])).toBe(config);
    expect(revisedBalancer(before.manifest, before.manifest.content, manifest)).toBe(manifest);
  });

  test('has only the lines of control planes changed as they come and go', () => {
    const text = revised([B, C, V6]);
    for (const part of [line(B), line(C), line(V6), '10.9.9.9:53']) expect(text).toContain(part);
    expect(text).not.toContain(A);
    expect(revised([B, C, V6], text)).toBe(text);
    expect(revised([C])).toContain(line(C));
  });

  test('gets a new image in its own manifest', () => {
    const spec = specWith();
    spec.cluster.images[kind].tag = 'newer';
    const pod = fromYaml(revisedBalancer(files([A], spec).manifest, before.manifest.content, manifest));
    expect(pod.spec.containers[0].image).toMatch(/:newer$/);
    expect(pod.metadata.labels).toEqual({ mine: 'yes' });
  });

  test("gives way to Keelson's files, both at once, for another health port", () => {
    const next = files([A, B], specWith({ healthPort: 9000 }));
    expect(revisedBalancer(next.config, before.config.content, config)).toBeUndefined();
    expect(revisedBalancer(next.manifest, before.manifest.content, manifest)).toBeUndefined();
  });

  test('is refused where a second balancer would get its port, or its backends would go stale', () => {
    const refusals = (spec, more = {}) => {
      const files = { [before.manifest.path]: manifest, [before.config.path]: config, ...more };
      return refusalsOf(spec, 'node2', foundOn(spec, 'node2', { files })).join();
    };
    const none = specWith();
    none.cluster.api.localBalancer = undefined;
    const both = Object.fromEntries(
      ['nginx-proxy', 'haproxy'].map((pod) => [`/etc/kubernetes/manifests/${pod}.yml`, manifest]),
    );
    expect(refusals(specWith())).toBe('');
    expect(refusals(specWith({ kind: kind === 'nginx' ? 'haproxy' : 'nginx' }))).toContain(`type: ${kind}`);
    expect(refusals(specWith({ port: 8443 }))).toContain('port: 6443');
    expect(refusals(none)).toContain('asks for none');
    expect(refusals(specWith(), both)).toContain('has both');
  });
});
