/** kubeadm run a second time, the certificates that it makes, and the kubelet's static pods. */
import type { Case } from './case.ts';

const SOON = `soon() { for _ in {1..180}; do if "$@" &>said; then return; fi; sleep 0.5; done; cat said >&2; return 1; }
`;

/** `own` runs kubeadm with `pki` for its certificates, and with an empty `/etc/kubernetes` of its own in `root`. */
const APART = String.raw`mkdir root
cat >config <<END
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: { advertiseAddress: $CP1 }
nodeRegistration: { name: apart }
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: $(kubeadm version --output short)
certificatesDir: $PWD/pki
encryptionAlgorithm: ECDSA-P256
END
own() {
  unshare --mount --propagation private bash -ec 'mount --bind "$0/root" /etc/kubernetes; kubeadm "$@" --config "$0/config"' "$PWD" "$@" &>said
}
`;

const CERTIFIED = `${APART}own init phase certs all
`;

const KUBEADM_CASES: Case[] = [
  {
    name: 'the certificates are made once, and a second run makes only a pair that is missing',
    script: `${CERTIFIED}sha256sum pki/{ca,apiserver,sa}.key >before; rm pki/front-proxy-client.{crt,key}; own init phase certs all
[[ $(sha256sum pki/{ca,apiserver,sa}.key) == "$(<before)" ]]; cd pki; ls *.key etcd/*.key | xargs; stat -c %a ca.{crt,key}`,
    stdout:
      'apiserver-etcd-client.key apiserver-kubelet-client.key apiserver.key ca.key etcd/ca.key etcd/healthcheck-client.key ' +
      'etcd/peer.key etcd/server.key front-proxy-ca.key front-proxy-client.key sa.key\n644\n600\n',
  },
  {
    name: 'kubeadm stops at an empty file, at half a pair, and at what another CA signed',
    script: `${CERTIFIED}cp -rp pki whole; after() { eval "$1"; own init phase certs all && echo "$1"; rm -rf pki; cp -rp whole pki; }
after ': >pki/apiserver.crt'; after ': >pki/sa.key'; after 'rm pki/apiserver.crt'; after 'rm pki/ca.crt'; after 'rm pki/ca.{crt,key}'
after 'rm pki/apiserver.key'; after 'rm pki/sa.pub'`,
    stdout: 'rm pki/apiserver.key\nrm pki/sa.pub\n',
  },
  {
    name: 'a renewal gives a new key under the same name and CA, and leaves the CA alone',
    script: `${CERTIFIED}own init phase kubeconfig admin; cp -rp pki old; cp root/admin.conf old/; own certs renew all; cp root/admin.conf pki/
for name in ca.crt sa.key apiserver.key etcd/peer.crt admin.conf; do [[ $(<pki/$name) == "$(<old/$name)" ]] || echo $name; done
openssl x509 -in pki/etcd/peer.crt -noout -subject; openssl verify -CAfile pki/ca.crt pki/apiserver.crt
openssl verify -CAfile pki/ca.crt pki/etcd/peer.crt &>/dev/null || echo $?
for days in 364 366; do openssl x509 -in pki/apiserver.crt -noout -checkend $((days * 86400)) || true; done`,
    stdout:
      'apiserver.key\netcd/peer.crt\nadmin.conf\nsubject=CN=apart\npki/apiserver.crt: OK\n2\n' +
      'Certificate will not expire\nCertificate will expire\n',
  },
  {
    name: "the manifests' programs, probes and etcd's flags",
    script: String.raw`${CERTIFIED}own init phase control-plane all; own init phase etcd local; cd root/manifests; stat -c '%a %n' *
sed -n 's/^ *- --\([a-z-]*\).*/\1/p' etcd.yaml | grep -v experimental | xargs
for name in *; do sed -n 's/^ *\(host\|path\|port\): \([^/].*\|.[a-z]*z\)$/\2/p' $name | sort -u | xargs; done`,
    stdout: [
      ...['etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'].map((pod) => `600 ${pod}.yaml`),
      'advertise-client-urls cert-file client-cert-auth data-dir initial-advertise-peer-urls initial-cluster key-file ' +
        'listen-client-urls listen-metrics-urls listen-peer-urls name peer-cert-file peer-client-cert-auth ' +
        'peer-key-file peer-trusted-ca-file snapshot-count trusted-ca-file',
      '/livez /readyz 127.0.0.1 2381',
      '/livez /readyz 10.77.0.11 6443',
      '/healthz 10257 127.0.0.1',
      '/livez /readyz 10259 127.0.0.1\n',
    ].join('\n'),
  },
  {
    name: 'a second init stops at its preflight checks, and without them keeps the cluster',
    script: String.raw`init() { kubeadm init --config /etc/kubernetes/kubeadm-config.yaml "$@" &>said; }
init || grep -o 'ERROR [A-Za-z]*-[-a-z.0-9]*' said | grep -E '6443|etcd|10250' | sort
cp -p /var/lib/kubelet/{config.yaml,kubeadm-flags.env} .; before=$(sha256sum /etc/kubernetes/{admin.conf,pki/*.key})
init --skip-phases preflight,control-plane,etcd,addon,show-join-command || cat said
[[ $(sha256sum /etc/kubernetes/{admin.conf,pki/*.key}) == "$before" ]]; cp -p config.yaml kubeadm-flags.env /var/lib/kubelet/`,
    stdout:
      'ERROR DirAvailable--var-lib-etcd\nERROR FileAvailable--etc-kubernetes-manifests-etcd.yaml\nERROR Port-10250\nERROR Port-6443\n',
  },
  {
    name: 'a second join stops at its preflight checks',
    on: 'w1',
    script: String.raw`printf '%s\n' 'apiVersion: kubeadm.k8s.io/v1beta4' 'kind: JoinConfiguration' \
  'discovery: { file: { kubeConfigPath: /etc/kubernetes/kubelet.conf } }' >config
kubeadm join --config config &>said || grep -o 'ERROR [A-Za-z]*-[-a-z.0-9]*' said | grep -E 'Port|Available' | sort`,
    stdout:
      'ERROR FileAvailable--etc-kubernetes-kubelet.conf\nERROR FileAvailable--etc-kubernetes-pki-ca.crt\nERROR Port-10250\n',
  },
  {
    name: "an upgrade overwrites the kubelet's file, keeps a copy of it, and restarts nothing",
    on: 'w1',
    script: `file=/var/lib/kubelet/config.yaml; cp -p $file kept; trap 'cp -p kept $file; rm -rf /etc/kubernetes/tmp' EXIT
pid() { systemctl show --property=MainPID --value kubelet; }; before=$(pid); echo '# edited' >>$file
kubeadm upgrade node --skip-phases=control-plane,addon --ignore-preflight-errors=all >said
grep -c edited $file || true; cat /etc/kubernetes/tmp/kubeadm-kubelet-config*/config.yaml | grep -c edited; [[ $(pid) == "$before" ]]`,
    stdout: '0\n1\n',
  },
];

const SCHEDULER = String.raw`${SOON}manifest=/etc/kubernetes/manifests/kube-scheduler.yaml; cp -p $manifest kept
pid() { ss -Hltnp 'sport = :10259' | sed -n 's/.*pid=\([0-9]*\).*/\1/p;T;q'; }
gone() { [[ -z $(pid) ]]; }; there() { ! gone; }; soon there; first=$(pid)
place() { cat >/etc/kubernetes/manifests/.new; mv /etc/kubernetes/manifests/.new $manifest; }
tidy() { place <kept; systemctl start kubelet; soon there; }; trap tidy EXIT
`;

const KUBELET_CASES: Case[] = [
  {
    name: 'a static pod outlives its kubelet and a new comment, but not its manifest',
    script: `${SCHEDULER}systemctl stop kubelet; { echo '# comment'; cat kept; } | place; systemctl start kubelet
soon curl --fail --silent --noproxy '*' http://127.0.0.1:10248/healthz; sleep 2; [[ $(pid) == "$first" ]] && echo same
mv $manifest /etc/kubernetes/manifests/.hidden; soon gone; rm /etc/kubernetes/manifests/.hidden`,
    stdout: 'same\n',
  },
  {
    name: 'a static pod that cannot start ends the old one, and says so in its log',
    script: `${SCHEDULER}sed 's|--kubeconfig=[a-z/.]*|--kubeconfig=/nothing|' kept | place; soon gone
logged() { cat /var/log/pods/kube-system_kube-scheduler-*/kube-scheduler/*.log | cut -d ' ' -f 4- | grep /nothing; }
soon logged; head -n 1 said`,
    stdout: /\/nothing: no such file or directory/,
  },
  {
    name: 'a kubelet without its file starts well, and then keeps exiting',
    on: 'w1',
    script: `${SOON}file=/var/lib/kubelet/config.yaml; mv $file kept; trap 'mv kept $file; systemctl restart kubelet' EXIT
systemctl restart kubelet; waiting() { [[ $(systemctl show --property=ActiveState --value kubelet) == activating ]]; }; soon waiting
told() { journalctl --unit kubelet --lines 10 --no-pager | grep -c 'failed to load kubelet config file'; }; soon told`,
  },
  {
    name: 'the API server and etcd serve the certificates on their disk',
    script: `served() { { timeout 5 openssl s_client -connect 127.0.0.1:$1 </dev/null 2>/dev/null || true; } | openssl x509; }
cd /etc/kubernetes/pki; [[ $(served 6443) == "$(<apiserver.crt)" && $(served 2379) == "$(<etcd/server.crt)" ]]`,
  },
];

export const KUBEADM: Case[] = [...KUBEADM_CASES, ...KUBELET_CASES].map((one) => ({ ...one, stage: 'cluster' }));
