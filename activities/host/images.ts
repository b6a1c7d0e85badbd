/**
 * Pulls images as the kubelet would, through the runtime's CRI socket, and so with its mirrors and credentials. Hosts
 * have curl and need not have crictl, and the two gRPC calls are small enough to write out.
 */
import { fullName } from '../../cluster/bundle/image-name.ts';
import { canLoad } from '../../cluster/bundle/needs.ts';
import { registriesOf } from '../../cluster/bundle/registries.ts';
import { archOf } from '../../cluster/downloads.ts';
import { imagesOf } from '../../cluster/images.ts';
import { NeedsPerson, Refused } from '../../cluster/problem.ts';
import { runtimeOf } from '../../cluster/runtimes/table.ts';
import { isNode } from '../../cluster/scope.ts';
import { sh } from '../../cluster/shell.ts';
import type { Arch, Release } from '../../cluster/spec.ts';
import { deliverImage, pinImages } from '../bundle/deliver.ts';
import { depotFor, type Depot } from '../bundle/depot.ts';
import { tail } from '../remote.ts';
import { here, notYet, together, until, type NodeSession } from '../session.ts';
import { downloaderOf } from './downloads.ts';

const ATTEMPTS = 3;
const EMPTY_MESSAGE_BYTES = 5;

function firstField(bytes: Buffer): Buffer {
  const length = bytes.length < 128 ? [bytes.length] : [(bytes.length & 127) | 128, bytes.length >> 7];
  return Buffer.concat([Buffer.from([0x0a, ...length]), bytes]);
}

/** Both requests are `{image: {image: name}}`, in a gRPC frame. */
function imageRequest(image: string): Buffer {
  const message = firstField(firstField(Buffer.from(image)));
  const header = Buffer.alloc(5);
  header.writeUInt32BE(message.length, 1);
  return Buffer.concat([header, message]);
}

async function call(session: NodeSession, method: string, image: string): Promise<{ found: boolean; error?: string }> {
  const { stdout, stderr } = await here(session).attempt(
    sh`curl --silent --show-error --http2-prior-knowledge --noproxy '*' --unix-socket ${runtimeOf(session.host).socket} --max-time 1800 \
  --header 'content-type: application/grpc' --header 'te: trailers' --data-binary @- \
  --dump-header - --output /dev/null --write-out 'size: %{size_download}\n' ${`http://localhost/runtime.v1.ImageService/${method}`}`,
    { stdin: imageRequest(image) },
  );
  const field = (name: string): string | undefined => new RegExp(`^${name}: ?(.*?)\\r?$`, 'm').exec(stdout)?.[1];
  if (field('grpc-status') !== '0') return { found: false, error: field('grpc-message') ?? tail(stderr, 1) };
  return { found: Number(field('size')) > EMPTY_MESSAGE_BYTES };
}

async function hasImage(session: NodeSession, image: string): Promise<boolean> {
  const { found, error } = await call(session, 'ImageStatus', image);
  if (error !== undefined) throw new Error(`${session.host.name}: its runtime does not answer: ${error}`);
  return found;
}

async function pull(session: NodeSession, image: string): Promise<void> {
  if (session.cluster.downloadOptions.pull !== 'always' && (await call(session, 'ImageStatus', image)).found) return;
  for (let attempt = 1; ; attempt++) {
    const { error } = await call(session, 'PullImage', image);
    if (error === undefined) return;
    if (/not initialized/.test(error)) throw new Error(`${session.host.name}: its runtime is still starting.`);
    if (attempt === ATTEMPTS) {
      throw new NeedsPerson(`${session.host.name}: could not pull ${image}: ${error}. Make it available, then resume.`);
    }
  }
}

async function load(session: NodeSession, depot: Depot, image: string, arch: Arch): Promise<void> {
  const { bundle, pull } = session.cluster.downloadOptions;
  if ((bundle || pull !== 'always') && (await hasImage(session, image))) return;
  const stored = await depot.image(image, arch).catch((error: unknown) => {
    throw error instanceof Refused ? new NeedsPerson(`${session.host.name}: ${error.message} Then resume.`) : error;
  });
  await deliverImage(session, depot, stored);
  // The runtime tells its CRI side of a new image a moment later.
  await until(session, `${session.host.name} to have ${image}`, async () => {
    if (!(await hasImage(session, image))) notYet('Its runtime does not list it.');
  });
}

export async function stageImages(session: NodeSession, releases: Release[]): Promise<void> {
  const { cluster, host } = session;
  const { bundle, pull: policy } = cluster.downloadOptions;
  if (!isNode(host) || (policy === 'on demand' && !bundle)) return;
  const own = releases.flatMap((release) => imagesOf({ ...session, release }));
  const depot = await depotFor(downloaderOf(session), registriesOf(host));
  if (depot === undefined) {
    await together([...new Set(own)].map((image) => pull(session, image)));
    return;
  }
  const arch = archOf((await here(session).read('read its architecture', sh`uname -m`)).trim()) ?? 'amd64';
  const all = [...new Set([...own, ...depot.everyNode(arch)].map(fullName))];
  const loadable = all.filter((image) => canLoad(host, image));
  // One at a time, so that the host needs room for only one archive.
  for (const image of loadable) await load(session, depot, image, arch);
  if (depot.contents) await pinImages(session, loadable, depot.contents);
}
