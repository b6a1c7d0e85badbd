import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { at } from '../../../cluster/settings.ts';
import { asked, HAS_UPSTREAM, rendered } from '../rendered.ts';
import { containerOf, podOf } from './pods.ts';

describe('local-path', () => {
  test('the manifest follows the tag, since a newer one probes a port that an older image lacks', async () => {
    const versionOf = async (tag?: string) =>
      (await asked({ local_path_provisioner_enabled: true, local_path_provisioner_image_tag: tag })).addons.wanted[0]
        ?.version;
    expect([await versionOf('v0.0.24'), await versionOf('ours'), await versionOf()]).toEqual([
      '0.0.24',
      undefined,
      undefined,
    ]);
  });

  test.skipIf(!HAS_UPSTREAM)('takes its class, its folder and its images from the inventory', async () => {
    const made = await rendered('local-path-provisioner', {
      local_path_provisioner_enabled: true,
      local_path_provisioner_image_repo: 'mirror.example.com/lpp',
      local_path_provisioner_image_tag: 'v0.0.32',
      local_path_provisioner_helper_image_tag: '1.37',
      local_path_provisioner_storage_class: 'kept',
      local_path_provisioner_reclaim_policy: 'Retain',
      local_path_provisioner_claim_root: '/srv/volumes/',
      local_path_provisioner_resources: { limits: { memory: '64Mi' } },
    });
    expect(made.get('StorageClass/kept')).toMatchObject({
      metadata: { annotations: { 'storageclass.kubernetes.io/is-default-class': 'true' } },
      reclaimPolicy: 'Retain',
    });
    expect(containerOf(made.get('Deployment/local-path-provisioner'))).toMatchObject({
      image: 'mirror.example.com/lpp:v0.0.32',
      command: ['local-path-provisioner', 'start', '--config', '/etc/config/config.json'],
      resources: { limits: { memory: '64Mi' } },
    });
    const file = (name: string) => parse(String(at(made.get('ConfigMap/local-path-config'), 'data', name)));
    expect(file('config.json').nodePathMap[0].paths).toEqual(['/srv/volumes']);
    expect(file('helperPod.yaml').spec.containers).toMatchObject([{ image: 'busybox:1.37' }]);
  });
});

describe('local-volume', () => {
  const NAME = 'local-volume-provisioner';
  const volumes = (vars: object) => rendered(NAME, { local_volume_provisioner_enabled: true, ...vars });
  const classMap = async (vars: object) =>
    parse(String(at((await volumes(vars)).get(`ConfigMap/${NAME}`), 'data', 'storageClassMap')));

  test('has one class unless it is given some', async () => {
    expect(await classMap({ local_volume_provisioner_base_dir: '/srv/disks' })).toEqual({
      'local-storage': { hostDir: '/srv/disks', mountDir: '/mnt/disks', volumeMode: 'Filesystem', fsType: 'ext4' },
    });
  });

  test.each([
    { local_volume_provisioner_storage_classes: { fast: { host_dir: '/f', block_cleaner_command: ['/shred', 2] } } },
    {
      local_volume_provisioner_storage_classes:
        "{'fast': {'host_dir': '/f', 'block_cleaner_command': ['/shred', '2']}}",
    },
    {
      local_volume_provisioner_storage_classes_default: [
        { key: 'fast', value: { hostDir: '/f', blockCleanerCommand: ['/shred', '2'] } },
      ],
    },
  ])('reads %j', async (vars) => {
    expect(await classMap(vars)).toEqual({
      fast: { hostDir: '/f', mountDir: '/f', blockCleanerCommand: ['/shred', '2'] },
    });
  });

  test("mounts each class's folder, and gives it its mode", async () => {
    const made = await volumes({
      local_volume_provisioner_directory_mode: '0750',
      local_volume_provisioner_storage_classes: {
        slow: { host_dir: '/host', mount_dir: '/pod', reclaim_policy: 'Retain' },
      },
    });
    const pod = podOf(made.get(`DaemonSet/${NAME}`));
    expect(made.get('StorageClass/slow').reclaimPolicy).toBe('Retain');
    expect(pod.volumes).toContainEqual({ name: 'disks-0', hostPath: { path: '/host', type: 'DirectoryOrCreate' } });
    expect(pod.initContainers).toMatchObject([
      { command: ['chmod', '0750', '/pod'], volumeMounts: [{ mountPath: '/pod' }] },
    ]);
  });

  test.each([
    [{}, /no storage class/],
    [{ a: { host_dir: '/a', mount_dir: '/m' }, b: { host_dir: '/b', mount_dir: '/m' } }, /a and b both have/],
    [{ a: { host_dir: '/a', fs_typ: 'xfs' } }, /main.yml:\d+: .*fs_typ/],
    [{ a: { mount_dir: '/a' } }, /host_dir/],
  ])('refuses the classes %j', async (classes, message) => {
    await expect(volumes({ local_volume_provisioner_storage_classes: classes })).rejects.toThrow(message);
  });
});
