import { X509Certificate } from 'node:crypto';
import { localEndpoint } from '../../cluster/endpoints.ts';
import type { Observation } from '../../cluster/facts.ts';
import { asSet } from '../../cluster/host-drift.ts';
import type { JsonObject } from '../../cluster/json.ts';
import { KUBERNETES } from '../../cluster/layout.ts';
import { certificateNames } from '../../cluster/render/kubeadm.ts';
import { inForce, lagsBehind } from '../../cluster/settings.ts';
import { sh } from '../../cluster/shell.ts';
import { keyScratch, recordSettings } from '../host/files.ts';
import { namesIn } from '../host/observe.ts';
import { here, notYet, until, type NodeSession } from '../session.ts';
import { diverted, phase, writeKubeadmConfig } from './config.ts';

/** The API server watches its certificate's files, so this restarts nothing. */
export async function reissueServingCertificate(
  session: NodeSession,
  seen: Observation,
  kept: JsonObject,
): Promise<void> {
  const { certDir } = session.cluster;
  const keptNames = Object.keys(kept).filter((name) => kept[name] === true);
  const pem = await here(session).change(
    "reissue the API server's certificate",
    sh`${writeKubeadmConfig(session, seen, keptNames)}
exec 9>/run/keelson-reissue.lock; flock 9
rm -rf ${keyScratch(certDir)}
scratch=$(mktemp -d ${`${certDir}/.keelson.XXXXXX`}); trap 'rm -rf "$scratch"' EXIT
cp ${certDir}/ca.{crt,key} "$scratch"
${diverted(certDir, sh`"$scratch"`, phase(session, 'certs', 'apiserver'))} >&2
sync "$scratch"/apiserver.*; mv -f "$scratch"/apiserver.{key,crt} ${certDir}/
cat ${certDir}/apiserver.crt`,
  );
  const applied = { asked: asSet(certificateNames(session)), got: asSet(namesIn(pem)), kept: asSet(keptNames) };
  await here(session).change('record the certificate', recordSettings('certificate', applied));
}

/** For a certificate that has the right names already. Gives whether its record was behind. */
export async function catchUpCertificate(session: NodeSession, seen: Observation, kept: JsonObject): Promise<boolean> {
  if (!session.host.roles.controlPlane) return false;
  const [wanted, before] = [asSet(certificateNames(session)), seen.settings.certificate];
  if (!lagsBehind(wanted, before)) return false;
  const applied = { ...before, asked: inForce(wanted, before), got: asSet(seen.certificateNames), kept };
  await here(session).change('record the certificate', recordSettings('certificate', applied));
  return true;
}

/** Until `server`, at `endpoint`, shows the certificate that the host has at `path`. */
export async function waitForSerial(
  session: NodeSession,
  server: string,
  endpoint: string,
  path: string,
): Promise<void> {
  const serial = (pem: string): string => new X509Certificate(pem).serialNumber;
  const wanted = serial(await here(session).read('read a certificate', sh`cat ${path}`));
  const ask = sh`{ timeout 5 openssl s_client -connect ${endpoint} </dev/null 2>/dev/null || true; } | openssl x509`;
  await until(session, `${server} on ${session.host.name} to serve its new certificate`, async () => {
    const served = serial(await here(session).read('ask for its certificate', ask));
    if (served !== wanted) notYet(`It serves the serial ${served}, not ${wanted}.`);
  });
}

export function waitUntilServed(session: NodeSession): Promise<void> {
  const endpoint = localEndpoint(session.cluster, session.host);
  return waitForSerial(session, 'the API server', endpoint, `${KUBERNETES.pki}/apiserver.crt`);
}
