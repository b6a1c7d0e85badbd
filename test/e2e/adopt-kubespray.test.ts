import { beforeAll } from 'vitest';
import { buildLayout, LAYOUT_VARS, MEMBERS, PLANES } from './kubespray-layout.ts';
import { crossFromKubespray } from './kubespray-steps.ts';
import { lab } from './lab.ts';

beforeAll(buildLayout);

crossFromKubespray({
  inventory: (workers, vars) =>
    lab.inventory({ controlPlanes: PLANES, etcd: MEMBERS, workers, vars: { ...LAYOUT_VARS, ...vars } }),
  balancer: { manifest: '/etc/kubernetes/manifests/haproxy.yml', config: '/etc/haproxy/haproxy.cfg' },
  controlPlanes: PLANES,
  stores: ['etcd'],
});
