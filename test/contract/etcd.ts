/** etcd's membership, quorum and data. The members run beside the cluster's own, on loopback, with its certificates. */
import type { Case } from './case.ts';

/** Member N is `mN`, with its data in that folder, its clients on port 240N and its peers on port 241N. */
const MEMBERS = String.raw`pki=/etc/kubernetes/pki/etcd
curl --fail --silent --location "$MIRROR/github.com/etcd-io/etcd/releases/download/v3.5.16/etcd-v3.5.16-linux-amd64.tar.gz" |
  tar -xzf - --no-same-owner --strip-components=1
peer() { echo "https://127.0.0.1:241$1"; }
start() {
  systemd-run --quiet --collect --unit=contract-m$1 "$PWD/etcd" --name=m$1 --data-dir="$PWD/m$1" \
    --listen-client-urls=https://127.0.0.1:240$1 --advertise-client-urls=https://127.0.0.1:240$1 \
    --listen-peer-urls="$(peer $1)" --initial-advertise-peer-urls="$(peer $1)" \
    --initial-cluster-state=$2 --initial-cluster=$3 --client-cert-auth=true \
    --{,peer-}cert-file=$pki/peer.crt --{,peer-}key-file=$pki/peer.key --{,peer-}trusted-ca-file=$pki/ca.crt
}
stop() { systemctl stop contract-m$1 2>/dev/null || true; }
tidy() { stop 1; stop 2; }; trap tidy EXIT
on() {
  local n=$1; shift
  ./etcdctl --endpoints https://127.0.0.1:240$n --cacert $pki/ca.crt --cert $pki/peer.crt --key $pki/peer.key \
    --dial-timeout=1s --command-timeout=2s "$@"
}
soon() { for _ in {1..60}; do if "$@" >said 2>&1; then return; fi; sleep 0.5; done; cat said >&2; return 1; }
refusal() { if on "$@" &>said; then echo taken; else sed -n 's/^Error: //p' said; fi; }
ended() { ! systemctl is-active --quiet contract-m$1; }
id() { sed -n 's/^Member  *\([0-9a-f]*\) added.*/\1/p' said; }
names() { on $1 member list --write-out=json | grep -o '"name":"m."' | sort | tr -d '\n'; echo; }
one=m1=$(peer 1); both=$one,m2=$(peer 2)
start 1 new $one; soon on 1 endpoint health
`;

const LEARNER = `${MEMBERS}soon on 1 member add m2 --learner --peer-urls="$(peer 2)"; second=$(id)
`;

const PAIR = `${LEARNER}start 2 existing $both; soon on 1 member promote $second; soon on 2 endpoint health
`;

const CASES: Case[] = [
  {
    name: 'a learner that never starts has no name, costs no quorum, and keeps others out until it is removed',
    script: `${LEARNER}names 1; on 1 member list --write-out=json | grep -o '"isLearner":true'
on 1 endpoint health --cluster &>/dev/null && echo healthy
refusal 1 member add m2 --learner --peer-urls="$(peer 2)"; refusal 1 member add m3 --learner --peer-urls="$(peer 3)"
on 1 member remove $second >/dev/null; refusal 1 member remove $second`,
    // A member's id comes of its URL and the second, so an add that is repeated at once is refused for its id.
    stdout:
      /^"name":"m1"\n"isLearner":true\nhealthy\n.*(URLs|ID) already exists?\n.*too many learner.*\n.*not found\n$/i,
  },
  {
    name: 'a voter cannot be promoted again, and a member that is removed ends and cannot come back',
    script: `${PAIR}names 2; refusal 1 member promote $second
soon on 1 member remove $second; soon ended 2; start 2 existing $both; soon ended 2; soon on 1 endpoint health; names 1`,
    stdout: '"name":"m1""name":"m2"\netcdserver: can only promote a learner member\n"name":"m1"\n',
  },
  {
    name: 'one of two members lists and removes nobody, still saves a snapshot, and recovers when the other is back',
    script: `${PAIR}stop 2; sick() { ! on 1 endpoint health; }; soon sick
on 1 member list --write-out=json &>/dev/null || echo unlisted
on 1 snapshot save saved.db &>/dev/null && echo saved
start 2 existing $both; soon on 1 endpoint health; names 1
stop 2; soon sick; on 1 member remove $second &>/dev/null || echo kept`,
    stdout: 'unlisted\nsaved\n"name":"m1""name":"m2"\nkept\n',
  },
  {
    name: 'a member that was not added does not start',
    script: `${MEMBERS}start 2 existing $both; soon ended 2; names 1`,
    stdout: '"name":"m1"\n',
  },
  {
    name: 'a running member locks its database',
    script: `${MEMBERS}flock --timeout 0 m1/member/snap/db true || echo locked
stop 1; flock --timeout 0 m1/member/snap/db true && echo free`,
    stdout: 'locked\nfree\n',
  },
  {
    name: 'a restore takes only a whole snapshot and an empty folder, and forgets the old members',
    script: `${PAIR}on 1 snapshot save saved.db &>/dev/null; stop 1; stop 2; head -c 30 saved.db >cut.db
restore() {
  ./etcdutl snapshot restore $1 --data-dir=$2 --name=m1 --initial-advertise-peer-urls="$(peer 1)" --initial-cluster=$one \\
    --initial-cluster-token=anew --bump-revision=1000000 --mark-compacted &>/dev/null && echo restored || echo refused
}
restore cut.db other; restore saved.db m1; rm -rf m1; restore saved.db m1
start 1 existing $both; soon on 1 endpoint health; names 1
on 1 endpoint status --write-out=json | grep -cE '"revision":10000[0-9]{2}[,}]'`,
    stdout: 'refused\nrefused\nrestored\n"name":"m1"\n1\n',
  },
  {
    name: "etcd refuses a client whose certificate is another CA's",
    script: `${MEMBERS}on 1 --cert $pki/../apiserver-kubelet-client.crt --key $pki/../apiserver-kubelet-client.key endpoint health`,
    code: 1,
    stderr: /Error: unhealthy cluster/,
  },
];

export const ETCD: Case[] = CASES.map((one) => ({ ...one, stage: 'cluster' }));
