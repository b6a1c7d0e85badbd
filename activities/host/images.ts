/**
 * Pulls images as the kubelet would, through the runtime's CRI socket, and so with its mirrors and credentials. Hosts
 * have curl and need not have crictl, and the two gRPC calls are small enough to write out.
 */
import { imagesOf } from '../../cluster/images.ts';
import { NeedsPerson } from '../../cluster/problem.ts';
import { runtimeOf } from '../../cluster/runtimes/table.ts';
import { sh } from '../../cluster/shell.ts';
import type { Release } from '../../cluster/spec.ts';
import { tail } from '../remote.ts';
import { here, together, type NodeSession } from '../session.ts';

const ATTEMPTS = 3;
const EMPTY_MESSAGE_BYTES = 5;

function firstField(bytes: Buffer): Buffer {
  const length = bytes.length < 128 ? [bytes.length] : [(bytes.length & 127) | 128, bytes.length >> 7];
  return Buffer.concat([Buffer.from([0x0a, ...length]), bytes]);
}

/** Both requests are `{image: {image: name}}`, in a gRPC frame. */
export function imageRequest(image: string): Buffer {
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

async function pull(session: NodeSession, image: string): Promise<void> {
  if ((await call(session, 'ImageStatus', image)).found) return;
  for (let attempt = 1; ; attempt++) {
    const { error } = await call(session, 'PullImage', image);
    if (error === undefined) return;
    if (/not initialized/.test(error)) throw new Error(`${session.host.name}: its runtime is still starting.`);
    if (attempt === ATTEMPTS) {
      throw new NeedsPerson(`${session.host.name}: could not pull ${image}: ${error}. Make it available, then resume.`);
    }
  }
}

export async function stageImages(session: NodeSession, releases: Release[]): Promise<void> {
  const images = new Set(releases.flatMap((release) => imagesOf({ ...session, release })));
  await together([...images].map((image) => pull(session, image)));
}
