import { fullName, parseImage } from '../../cluster/bundle/image-name.ts';
import { runtimeOf } from '../../cluster/runtimes/table.ts';
import { sh } from '../../cluster/shell.ts';
import type { HostSpec } from '../../cluster/spec.ts';
import { remote, type Session } from '../session.ts';

const FRAME_HEADER = 5;

/** The values of a protobuf message's fields with these numbers. The CRI's images hold only numbers and byte strings. */
function fields(message: Buffer, ...numbers: number[]): Buffer[] {
  const found: Buffer[] = [];
  let at = 0;
  const varint = (): number => {
    for (let value = 0, scale = 1; ; scale *= 128) {
      const byte = message[at++] ?? 0;
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
  };
  while (at < message.length) {
    const [key, value] = [varint(), varint()];
    if (key % 8 !== 2) continue;
    if (numbers.includes(key >> 3)) found.push(message.subarray(at, at + value));
    at += value;
  }
  return found;
}

/** From the answer to the CRI's ListImages: each image's tags and digests. */
function imagesListed(frame: Buffer): Set<string> {
  const names = fields(frame.subarray(FRAME_HEADER), 1).flatMap((image) => fields(image, 2, 3).map(String));
  return new Set(names.filter(parseImage).map(fullName));
}

/** Undefined if its runtime does not answer. */
export async function imagesOn(session: Session, host: HostSpec): Promise<Set<string> | undefined> {
  const { code, stdout } = await remote(session, host).ask(
    sh`curl --silent --fail --http2-prior-knowledge --noproxy '*' --unix-socket ${runtimeOf(host).socket} --max-time 60 \
  --header 'content-type: application/grpc' --header 'te: trailers' --data-binary @- \
  http://localhost/runtime.v1.ImageService/ListImages | base64 -w 0`,
    { stdin: Buffer.alloc(FRAME_HEADER) },
  );
  return code === 0 && stdout !== '' ? imagesListed(Buffer.from(stdout, 'base64')) : undefined;
}
