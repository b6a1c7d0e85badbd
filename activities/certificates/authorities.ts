/** The new CAs: made once, on one control plane, and handed to each host that needs them. */
import { workbench } from '../../cluster/certificates/kubeadm.ts';
import { authoritiesOn, ROTATION, ROTATION_DEBT } from '../../cluster/certificates/rotation.ts';
import { KUBERNETES } from '../../cluster/layout.ts';
import { NeedsPerson } from '../../cluster/problem.ts';
import { sh, type Script } from '../../cluster/shell.ts';
import { owe, putPrivate, settle } from '../host/files.ts';
import type { Remote } from '../remote.ts';
import { here, remote, together, type NodeSession, type Session } from '../session.ts';

const DRAFT = `${ROTATION.new}.draft`;
const LOCK = sh`install -d -m 700 ${ROTATION.folder}; exec 9>/run/keelson-rotation.lock; flock 9`;

/** The new CA's name and key, under the old CA's signature. Go compares names byte for byte, hence the mask. */
const BRIDGING = sh`key_id=$(openssl x509 -in ca.crt -noout -ext subjectKeyIdentifier | tail -n 1 | tr -d ' ')
openssl req -new -key ca.key -subj /CN=kubernetes -config <(printf '[req]\nstring_mask=nombstr\ndistinguished_name=name\n[name]\n') |
  openssl x509 -req -sha256 -days 3650 -set_serial "0x$(openssl rand -hex 16)" -out bridge.crt \
    -CA ${KUBERNETES.pki}/ca.crt -CAkey ${KUBERNETES.pki}/ca.key \
    -extfile <(printf '%s\n' basicConstraints=critical,CA:TRUE keyUsage=critical,digitalSignature,keyCertSign \
      "subjectKeyIdentifier=$key_id" authorityKeyIdentifier=keyid)`;

/** `fill` runs in an empty folder, which then becomes the host's copy of the new CAs, whole or not at all. */
function once(fill: Script): Script {
  return sh`${LOCK}
[[ -d ${ROTATION.new} ]] && exit
rm -rf ${DRAFT}; mkdir -m 700 ${DRAFT}; cd ${DRAFT}
${fill}
sync ./*; mv -T ${DRAFT} ${ROTATION.new}`;
}

async function holderOfNew(session: Session): Promise<Remote | undefined> {
  const hosts = session.controlPlanes.map((peer) => remote(session, peer));
  const read = sh`cat ${ROTATION.new}/ca.crt 2>/dev/null || true`;
  const found = await together(hosts.map((host) => host.read('look for a new CA', read)));
  if (new Set(found.filter(Boolean)).size > 1) {
    throw new NeedsPerson(`The control planes hold different new CAs in ${ROTATION.new}. Make them the same.`);
  }
  return hosts[found.findIndex(Boolean)];
}

/** Names the control plane that holds the new CAs. A rotation that was cut short goes on with those that it made. */
export async function mintAuthorities(session: NodeSession): Promise<string> {
  const holder = await holderOfNew(session);
  if (holder) return holder.name;
  const mint = sh`${workbench(session)}
for name in ca front-proxy-ca etcd-ca; do sign init phase certs "$name" >&2; done
cp "$scratch"/pki/{,front-proxy-}ca.{crt,key} .
for part in crt key; do cp "$scratch/pki/etcd/ca.$part" "etcd-ca.$part"; done
${BRIDGING}`;
  await here(session).change('make the new CAs', once(mint));
  return session.host.name;
}

/** Also keeps the certificates of the old ones. A worker gets no key. Nothing that is in use changes. */
export async function handOutAuthorities(session: NodeSession, holder: string): Promise<void> {
  const { cluster, host, controlPlanes } = session;
  const authorities = authoritiesOn(cluster, host);
  const names = [
    ...authorities.map(({ name }) => `${name}.crt`),
    // Any control plane can then hand them on.
    ...authorities.filter(({ signs }) => signs || host.roles.controlPlane).map(({ name }) => `${name}.key`),
    ...(host.roles.controlPlane ? ['bridge.crt'] : []),
  ];
  const donor = remote(session, controlPlanes.find(({ name }) => name === holder) ?? host);
  const text = await donor.read(
    'read the new CAs',
    sh`cd ${ROTATION.new}; for name in ${names}; do cat "$name"; printf '\0'; done`,
  );
  const contents = text.split('\0');
  const copies = names.map((name, index) => putPrivate(`${DRAFT}/${name}`, contents[index] ?? ''));
  await here(session).change('store the new CAs', once(sh`${copies}`));
  const held = await here(session).read('read the new CAs', sh`cat ${`${ROTATION.new}/${names[0]}`}`);
  if (held !== contents[0]) {
    throw new NeedsPerson(
      `${host.name} holds the CAs of another rotation than ${holder}. Delete ${ROTATION.folder} on ${host.name}, cancel, and run the command again.`,
    );
  }

  const keep = authorities.map(({ name, certificate }) => {
    const copy = `${ROTATION.old}/${name}.crt`;
    return sh`if [[ ! -e ${copy} ]]; then cp ${certificate} ${copy}.draft; sync ${copy}.draft; mv ${copy}.draft ${copy}; fi`;
  });
  await here(session).change(
    'keep the old CAs',
    sh`${[LOCK, sh`mkdir -p ${ROTATION.old}`, ...keep, owe(ROTATION_DEBT)]}`,
  );
}

export async function forgetRotation(session: NodeSession): Promise<void> {
  // The keys go first: a later rotation that found them would take them for new.
  await here(session).change(
    'end the rotation',
    sh`rm -rf ${ROTATION.new} ${ROTATION.old}; ${settle(ROTATION_DEBT)}; rm -rf ${ROTATION.folder}`,
  );
}
