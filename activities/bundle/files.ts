import type { Download } from '../../cluster/bundle/format.ts';
import { placesOfFile, publicForm, type Supply } from '../../cluster/bundle/supply.ts';
import { digestFromChecksumFile, type Artifact } from '../../cluster/downloads.ts';
import type { Cache } from './cache.ts';
import { follow, fromAny, readSmall, type Line } from './http.ts';

/** Into the cache, verified as a host would verify it. */
export function fetchFile(line: Line, cache: Cache, file: Artifact, supply: Supply): Promise<Download> {
  const published = async (url = ''): Promise<string> => {
    const text = await readSmall(line, { url }).catch((error: Error) => {
      error.message = `its checksum file cannot be had (${error.message})`;
      throw error;
    });
    const digest = digestFromChecksumFile(text.toString(), file.publishedName);
    if (digest === undefined) throw new Error(`${publicForm(url)} gives no checksum`);
    return digest;
  };
  return cache.once(
    `file ${file.fileName} ${file.digest ?? file.urls.map(publicForm).join(' ')}`,
    (found) => [found],
    () =>
      fromAny(line, `${file.program} ${file.version}`, placesOfFile(file, supply), async ({ url, checksumUrl }) =>
        cache.receive(file.digest ?? (await published(checksumUrl)), (newSink) => follow(line, { url }, newSink)),
      ),
  );
}
