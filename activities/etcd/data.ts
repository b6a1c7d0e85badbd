import { sh, type Script } from '../../cluster/shell.ts';

/** Moves a stopped member's data beside its folder, which may be a mount point and so stays. */
export function setDataAside(dataDir: string): Script {
  const data = `${dataDir}/member`;
  return sh`if [[ -e ${data} ]]; then mv -T ${data} ${`${dataDir}.set-aside-`}"$(date +%s)"; fi`;
}
