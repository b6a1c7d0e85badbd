import { pathOf, type StoredImage } from './format.ts';
import { imageNamed, repositoryOf } from './image-name.ts';

/** As a pull would leave them, so that a pod may ask by tag or by digest. */
export function namesOf({ name, index, manifest }: StoredImage): string[] {
  return [...new Set([name, `${repositoryOf(name)}@${(index ?? manifest).digest}`])];
}

/** The files that make an image's blobs both an OCI layout and an archive for `docker load`. */
export function archiveFiles(image: StoredImage): Record<string, string> {
  const { name, index, manifest, config, layers } = image;
  const manifests = namesOf(image).map((one) => ({
    ...(index ?? manifest),
    annotations: { 'io.containerd.image.name': one, 'org.opencontainers.image.ref.name': one },
  }));
  const RepoTags = imageNamed(name).digest === undefined ? [name] : [];
  return {
    'oci-layout': JSON.stringify({ imageLayoutVersion: '1.0.0' }),
    'index.json': JSON.stringify({ schemaVersion: 2, manifests }),
    'manifest.json': JSON.stringify([{ Config: pathOf(config), RepoTags, Layers: layers.map(pathOf) }]),
  };
}
