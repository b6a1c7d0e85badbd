/** The CA of an etcd that runs as a service. A host's keys are made on that host, and never leave it. */
import { randomBytes } from 'node:crypto';
import { posix } from 'node:path';
import { kubesprayOf } from '../../cluster/adoption/kubespray/remembered.ts';
import { API_SERVER_PAIR, ETCD_PKI, servicePair, type KeyPair } from '../../cluster/etcd-layout.ts';
import { KEELSON, manifestPath } from '../../cluster/layout.ts';
import { serviceCertificates, type ServiceCertificate } from '../../cluster/render/etcd.ts';
import { sh, type Script } from '../../cluster/shell.ts';
import { firstThat } from '../api/kubectl.ts';
import { beside, put, putPrivate } from '../host/files.ts';
import { namesIn } from '../host/observe.ts';
import type { Remote } from '../remote.ts';
import { here, remote, together, type NodeSession } from '../session.ts';

/** Kubespray's, whose users do not expect etcd's certificates to expire. */
const VALID_DAYS = 36500;
const CA = servicePair('ca');

/** Given in full, since distributions' own configurations add extensions of their own. */
const REQUEST_CONFIG = `[req]
distinguished_name = name
[name]
[authority]
basicConstraints = critical,CA:TRUE
keyUsage = critical,digitalSignature,keyEncipherment,keyCertSign
subjectKeyIdentifier = hash
`;

/** The lock is for an earlier attempt that is still running. */
function ensureKey(path: string): Script {
  return sh`install -d -m 700 ${ETCD_PKI}; exec 9>${`/run/keelson-${posix.basename(path)}.lock`}; flock 9
if [[ ! -s ${path} ]]; then
  (umask 077; openssl genrsa -out ${beside(path)} 2048 2>/dev/null); sync ${beside(path)}; mv -f ${beside(path)} ${path}
fi`;
}

function request(key: string, subject: string): Script {
  return sh`openssl req -new -sha256 -key ${key} -subj ${subject} -config <(printf %s ${REQUEST_CONFIG})`;
}

/** For the first member of a new cluster. */
export async function createAuthority(session: NodeSession): Promise<void> {
  const next = beside(CA.certificate);
  await here(session).change(
    "make etcd's CA",
    sh`${ensureKey(CA.key)}
[[ -s ${CA.certificate} ]] && exit
${request(CA.key, '/CN=etcd-ca')} -x509 -extensions authority -days ${VALID_DAYS} -out ${next}
chmod 644 ${next}; sync ${next}; mv -f ${next} ${CA.certificate}`,
  );
}

/** An etcd host that holds the CA. One that is joining may hold another cluster's, so it never asks itself. */
function signer(session: NodeSession, joining: boolean): Promise<Remote> {
  const others = session.etcdHosts.filter(({ name }) => name !== session.host.name);
  const candidates = !joining && session.host.roles.etcd ? [session.host] : others;
  const holds = sh`[[ -s ${CA.key} && -s ${CA.certificate} && -d ${`${session.cluster.etcd.dataDir}/member`} ]]`;
  return firstThat(
    candidates,
    async (peer) => {
      await remote(session, peer).read("find etcd's CA", peer === session.host ? sh`[[ -s ${CA.key} ]]` : holds);
      return remote(session, peer);
    },
    "No etcd host that answers holds etcd's CA.",
  );
}

/** The key stays, so that one rename replaces the pair and etcd never reads half of it. */
async function issue(session: NodeSession, by: Remote, wanted: ServiceCertificate): Promise<void> {
  const { certificate: path, key, subject, extensions } = wanted;
  const asked = await here(session).change('make a key for etcd', sh`${[ensureKey(key), request(key, subject)]}`);
  const content = await by.read(
    `sign ${posix.basename(path)}`,
    sh`openssl x509 -req -sha256 -days ${VALID_DAYS} -CA ${CA.certificate} -CAkey ${CA.key} \
  -set_serial ${`0x${randomBytes(16).toString('hex')}`} -extfile <(printf '%s\n' ${extensions})`,
    { stdin: asked },
  );
  await here(session).change(`write ${path}`, put({ path, content, mode: '0644' }));
}

/** Kubespray has every API server name the first control plane's pair, which only that host would renew. */
function linkBorrowedPair(own: KeyPair): Script {
  const manifests = [manifestPath('kube-apiserver'), `${KEELSON.state}/kube-apiserver.parked.yaml`];
  return sh`link() {
  path=$({ cat ${manifests} 2>/dev/null || true; } | sed -n "s|.*--$1=\([^\"' ]*\).*|\1|p" | tail -n 1)
  [[ $path == ${ETCD_PKI}/node-* && ! $path -ef $2 ]] || return 0
  ln -sfT "\${2##*/}" ${ETCD_PKI}/.link.keelson; mv -fT ${ETCD_PKI}/.link.keelson "$path"
}
link etcd-keyfile ${own.key}; link etcd-certfile ${own.certificate}`;
}

/** Kubespray's defaults name a Service, and clients may check for that. */
async function inheritedNames(session: NodeSession): Promise<string[]> {
  const { host } = session;
  if (!kubesprayOf(host) || !host.roles.etcd) return [];
  const { certificate } = servicePair(`member-${host.name}`);
  return namesIn(await here(session).read("read etcd's certificate", sh`cat ${certificate} || true`));
}

async function issueAll(session: NodeSession, by: Remote): Promise<void> {
  const { cluster, host } = session;
  const names = [...(cluster.etcd.certificateNames ?? []), ...(await inheritedNames(session))];
  await together(serviceCertificates(host, names).map((wanted) => issue(session, by, wanted)));
  if (!host.roles.controlPlane) return;
  const own = servicePair(`node-${host.name}`);
  const links = (['certificate', 'key'] as const).map(
    (part) => sh`[[ -L ${API_SERVER_PAIR[part]} ]] || ln -sfT ${posix.basename(own[part])} ${API_SERVER_PAIR[part]}`,
  );
  if (kubesprayOf(host)) links.push(linkBorrowedPair(own));
  await here(session).change("link the API server's certificate for etcd", sh`${links}`);
}

/** For a host that has the CA's certificate already. */
export async function reissueServiceCertificates(session: NodeSession): Promise<void> {
  if (serviceCertificates(session.host).length > 0) await issueAll(session, await signer(session, false));
}

/** Gives a joining host the CA, with its key if the host is a member, and its own certificates. */
export async function fetchServiceCertificates(session: NodeSession): Promise<void> {
  const by = await signer(session, true);
  const copy = (path: string): Promise<string> => by.read("read etcd's CA", sh`cat ${path}`);
  const files = [
    sh`install -d -m 700 ${ETCD_PKI}`,
    put({ path: CA.certificate, content: await copy(CA.certificate), mode: '0644' }),
    ...(session.host.roles.etcd ? [putPrivate(CA.key, await copy(CA.key))] : []),
  ];
  await here(session).change("write etcd's CA", sh`${files}`);
  await issueAll(session, by);
}
