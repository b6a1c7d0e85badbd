/** containerd, its images, and the few CRI calls that Keelson makes. A pod is the processes that name it. */
import { parse } from 'smol-toml';
import type { Bytes } from '../disk.ts';
import type { Host } from '../host.ts';
import { Crash, type Container, type Daemon } from '../process.ts';
import { NotSimulated, type Program } from '../program.ts';
import { asLines, complain, tool } from '../tools/options.ts';

export const SOCKET = '/run/containerd/containerd.sock';

const imagePath = (image: string): string =>
  `/var/lib/containerd/io.containerd.content.v1.content/${encodeURIComponent(image)}`;

export const runtimeIsUp = (host: Host): boolean => host.running('containerd') !== undefined;

const hasImage = (host: Host, image: string): boolean => host.disk.stat(imagePath(image)) !== undefined;

/** The registry has every image. */
export function pullImage(host: Host, image: string): void {
  if (!hasImage(host, image)) host.disk.put(imagePath(image), '');
}

/** Its state is the configuration that it started with. */
export const containerd: Daemon<string | undefined> = {
  start(host, process) {
    process.state = host.disk.text('/etc/containerd/config.toml');
    try {
      parse(process.state ?? '');
    } catch {
      throw new Crash('containerd: failed to load TOML');
    }
  },
};

const containersOf = (host: Host): Container[] =>
  [...host.processes.values()].flatMap(({ container }) => container ?? []);

const answer = (text = ''): Bytes => `\0\0\0\0${String.fromCharCode(text.length)}${text}`;

/** Each request and answer is a gRPC frame, whose one text comes last. No call fails. */
export function callCri(host: Host, method: string, frame: Bytes): Bytes {
  // eslint-disable-next-line no-control-regex -- These are protobuf's tags and lengths.
  const image = frame.slice(5).replace(/^(\x0a[\x80-\xff]*[\x00-\x7f]){2}/, '');
  switch (method) {
    case 'Version':
      return answer('containerd');
    case 'ImageStatus':
      return answer(hasImage(host, image) ? image : '');
    case 'PullImage':
      pullImage(host, image);
      return answer(image);
    case 'StopPodSandbox':
    case 'RemovePodSandbox':
      for (const { pid, container } of [...host.processes.values()])
        if (container?.pod.id === frame.slice(7)) host.kill(pid);
      return answer();
    default:
      throw new NotSimulated(`the CRI call ${method}`);
  }
}

const LISTS: Record<string, (host: Host) => string[]> = {
  'plugins list': () => [
    'TYPE                     ID     PLATFORMS      STATUS',
    'io.containerd.grpc.v1    cri    linux/amd64    ok',
  ],
  'namespaces list': () => ['k8s.io'],
  'tasks list': (host) => containersOf(host).map(({ id }) => id),
  'containers list labels."io.cri-containerd.kind"==sandbox': (host) => [
    ...new Set(containersOf(host).map(({ pod }) => pod.id)),
  ],
};

export const CONTAINERD: Record<string, Program> = {
  ctr: tool('ctr address= namespace= quiet version', (call, options) => {
    if (options.has('version')) return call.out(`ctr github.com/containerd/containerd v${call.version}\n`);
    const { operands } = options;
    const list = LISTS[operands.join(' ')];
    if (list === undefined) throw new NotSimulated(`ctr ${operands.join(' ')}`);
    if (!runtimeIsUp(call.host)) return complain(call, `ctr: failed to dial "${SOCKET}": context deadline exceeded`);
    call.out(asLines(list(call.host)));
  }),
  runc: tool('runc version', (call, options) => {
    if (!options.has('version')) throw new NotSimulated('runc outside containerd');
    call.out(`runc version ${call.version}\n`);
  }),
  ptp: (call) => call.err(`CNI ptp plugin v${call.version}\n`),
  containerd: tool('containerd version', (call, options) => {
    if (!options.has('version')) throw new NotSimulated('containerd outside a unit');
    call.out(`containerd github.com/containerd/containerd v${call.version}\n`);
  }),
};
