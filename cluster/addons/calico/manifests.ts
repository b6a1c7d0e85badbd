/** Which of Calico's manifests and images a cluster needs. */
import semver from 'semver';
import type { Source, Wish } from '../addon.ts';
import { MANIFEST_DIGESTS } from '../digests.ts';
import { imageName } from '../patch.ts';
import type { CalicoSettings } from './settings.ts';

const FOLDER = '{raw}/projectcalico/calico/v{version}/manifests';

/** Beyond those in `digests.ts`. */
const DIGESTS: Record<string, string> = {
  '3.29.7 apiserver.yaml': 'a66cf5b75256cb94e4c85b2f634da4cf1532bcae648c0ac8a4c8da229a241b7e',
  '3.29.7 calico-etcd.yaml': '4ccec5023a0badf57ce3a3d755a8aab04fefb2dbf2ab5e771d7835b357c60a67',
  '3.29.7 calico-typha.yaml': 'a6553e0feac5d703981568c9d7954f52d6b2abb51adace0a52bb65a80e9275d6',
  '3.29.7 calico.yaml': 'b200cb3c2c7341717abe98e4acc80a13117bcd2c9c46ad46e8c209c5753f0b2f',
  '3.30.7 apiserver.yaml': '779a21f420b7c387b766a235ef523f746dbf90c447dd28fae8da95ed02eb6fac',
  '3.30.7 calico-etcd.yaml': '899b99f55dc5333010a9c012b34b57daf0656cdea3d30e8bb4d47bcaef99d1ba',
  '3.30.7 calico-typha.yaml': 'a11fc074d2f7197e38af5fefdc58697e881da8eadc0778f2493a18a0a5908cfd',
  '3.30.7 calico.yaml': 'ed105288f27c7ba4cae143bcaa3f6425f02d84fa94a4786cc8e3d371412c1a36',
  '3.31.7 apiserver.yaml': '82ff7e60063102a1c3fc08634ddad98f6dc22e36c0164db16a799545be394b23',
  '3.32.1 apiserver.yaml': '3b164b382cccfeae8785e070fbc71ae53d615ad3e03667e2d90f99df8dac3c77',
  '3.32.1 calico-etcd.yaml': '1d9a209976d7f2874cd5a9a74f5fa5e8d065e890d4b3e1cb136c6df550d18521',
  '3.32.1 calico-typha.yaml': '7ecc42a5ca2bd47764384f5c52b89b007c06cbf907fd3214c1cf4abc75ead76f',
  '3.32.1 calico.yaml': 'a1df919d9721cf667accdc3e72848911b0cb25cfab7d2478ad0c996302c95744',
};

/** After 3.32 most of its programs share one image, `calico/calico`. */
export function isTooNew(version: string): boolean {
  return semver.gte(semver.coerce(version) ?? '0.0.0', '3.33.0');
}

export function sourcesOf({ settings, version }: Wish<CalicoSettings>): Source[] {
  const main = settings.datastore === 'etcd' ? 'calico-etcd' : settings.typha ? 'calico-typha' : 'calico';
  return [`${main}.yaml`, ...(settings.apiServer ? ['apiserver.yaml'] : [])].map((file) => {
    const urlIn = (folder: string): string => `${folder.replaceAll('{version}', version)}/${file}`;
    const digest = DIGESTS[`${version} ${file}`] ?? MANIFEST_DIGESTS[urlIn(FOLDER)];
    return {
      url: urlIn(settings.crdsUrl?.replace(/\/crds\.yaml$/, '') ?? FOLDER),
      digest: digest && `sha256:${digest}`,
    };
  });
}

export function imageOf({ settings, version }: Wish<CalicoSettings>, part: keyof CalicoSettings['images']): string {
  return imageName(settings.images[part], `v${version}`);
}

export function imagesOf(wish: Wish<CalicoSettings>): string[] {
  const { controllers, typha, apiServer, datastore } = wish.settings;
  const used = { node: true, cni: true, controllers, typha, apiServer, ctl: datastore === 'etcd' };
  return (Object.keys(used) as (keyof typeof used)[]).filter((part) => used[part]).map((part) => imageOf(wish, part));
}
