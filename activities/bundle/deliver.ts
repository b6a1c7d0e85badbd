/** Streams files and images from the worker to a host. */
import { randomUUID } from 'node:crypto';
import { Readable } from 'node:stream';
import { blobsOfImage, type Contents, type StoredImage } from '../../cluster/bundle/format.ts';
import { archiveFiles } from '../../cluster/bundle/image-archive.ts';
import { parseImage, repositoryOf } from '../../cluster/bundle/image-name.ts';
import { entry } from '../../cluster/bundle/tar.ts';
import type { Artifact } from '../../cluster/downloads.ts';
import { KEELSON } from '../../cluster/layout.ts';
import { runtimeOf } from '../../cluster/runtimes/table.ts';
import { sh, type Script } from '../../cluster/shell.ts';
import type { Remote } from '../remote.ts';
import { here, type NodeSession } from '../session.ts';
import { tarOf } from './archive.ts';
import type { Depot } from './depot.ts';

async function stream(host: Remote, what: string, script: Script, chunks: AsyncIterable<Buffer>): Promise<void> {
  // The session reports the stream's failure, which would otherwise end the worker.
  const stdin = Readable.from(chunks, { objectMode: false }).on('error', () => undefined);
  try {
    await host.change(what, script, { stdin });
  } finally {
    stdin.destroy();
  }
}

/** Gives the path of a verified copy in the host's cache. */
export async function deliverFile(host: Remote, depot: Pick<Depot, 'file' | 'read'>, file: Artifact): Promise<string> {
  const path = `${KEELSON.downloads}/${file.fileName}`;
  const partial = `${path}.partial`;
  const blob = await depot.file(file);
  const isIt = (name: string): Script =>
    sh`[[ -f ${name} && sha256:$(sha256sum <${name} | cut -d ' ' -f 1) == ${blob.digest} ]]`;
  if ((await host.ask(isIt(path))).code === 0) return path;
  const script = sh`mkdir -p ${KEELSON.downloads}
exec 9>${`${KEELSON.downloads}/.${file.fileName}.lock`}; flock 9
discard() { rm -f ${partial}; }; trap discard EXIT
cat >${partial}
${isIt(partial)} || { echo 'It arrived with another checksum.' >&2; exit 1; }
mv -f ${partial} ${path}`;
  await stream(host, `receive ${file.fileName}`, script, depot.read(blob));
  return path;
}

/** In two commands, so that the runtime is never given an archive whose stream failed. */
export async function deliverImage(session: NodeSession, depot: Depot, image: StoredImage): Promise<void> {
  const host = here(session);
  const folder = `${KEELSON.downloads}/images`;
  const path = `${folder}/${randomUUID()}.tar`;
  const first = Buffer.concat(Object.entries(archiveFiles(image)).map(([name, text]) => entry(name, text)));
  const receive = sh`rm -rf ${folder}; mkdir -p ${folder}; cat >${path}`;
  await stream(host, `receive ${image.name}`, receive, tarOf(first, blobsOfImage(image), depot));
  await host.change(
    `load ${image.name}`,
    sh`discard() { rm -f ${path}; }; trap discard EXIT
${runtimeOf(session.host).loadImage(session, path, image.name)}`,
  );
}

const PINNED = 'io.cri-containerd.pinned';
const BY_KEELSON = 'keelson.io/bundle';

/**
 * The kubelet deletes unused images when the disk fills, and with no registry they would never come back. It spares
 * those that containerd calls pinned. One is let go when a later bundle holds only other versions of it.
 */
export async function pinImages(session: NodeSession, images: string[], { images: held }: Contents): Promise<void> {
  const { name, socket } = runtimeOf(session.host);
  if (name !== 'containerd') return;
  const ctr = sh`${`${session.cluster.binDir}/ctr`} --address ${socket} --namespace k8s.io images`;
  const host = here(session);
  const list = async (...filter: string[]): Promise<string[]> =>
    (await host.read('list its images', sh`${ctr} list --quiet ${filter}`)).split('\n').filter(parseImage);
  const [present, pinned] = await Promise.all([list(), list(`labels."${BY_KEELSON}"==pinned`)]);
  // The old pause image is in use until each pod has been replaced, though no container names it.
  const replaced = new Set(held.map((one) => repositoryOf(one.name)));
  replaced.delete(repositoryOf(session.cluster.images.pause.repository));
  const spent = pinned.filter(
    (one) => replaced.has(repositoryOf(one)) && !images.includes(one) && !held.some((image) => image.name === one),
  );
  const label = (value: string) => (image: string) =>
    sh`${ctr} label ${image} ${[PINNED, BY_KEELSON].map((key) => `${key}=${value}`)} >/dev/null`;
  const fresh = images.filter((one) => present.includes(one) && !pinned.includes(one));
  if (fresh.length + spent.length > 0)
    await host.change('pin its images', sh`${[...fresh.map(label('pinned')), ...spent.map(label(''))]}`);
}
