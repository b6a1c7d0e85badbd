import { sh, type Script } from '../../cluster/shell.ts';

/** What restores left in etcd's folder, where kubeadm accepts nothing before it begins or joins. */
function leftByRestores(dataDir: string): Script {
  return sh`${dataDir}/{set-aside,restore}-[0-9]*Z`;
}

/** Moves a stopped member's data beside its folder, which may be a mount point and so stays. */
export function setDataAside(dataDir: string): Script {
  const data = `${dataDir}/member`;
  return sh`if [[ -e ${data} ]]; then mv -T ${data} ${`${dataDir}.set-aside-`}"$(date +%s)"; fi
for old in ${leftByRestores(dataDir)}; do [[ ! -e $old ]] || mv -T "$old" ${dataDir}."\${old##*/}"; done`;
}

export function deleteEtcdData(dataDir: string): Script {
  return sh`rm -rf ${`${dataDir}/member`} ${leftByRestores(dataDir)}`;
}
