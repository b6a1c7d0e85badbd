/** systemd, locks, mounts and the runtime's socket. */
import type { Case } from './case.ts';

const UNIT = '/etc/systemd/system/contract.service';

/** Defines `unit SETTING…`, which writes the service `contract`, and removes it when the script ends. */
const WITH_UNIT = String.raw`unit() { printf '%s\n' '[Unit]' StartLimitIntervalSec=0 '[Service]' "$@" '[Install]' WantedBy=multi-user.target >${UNIT}; }
tidy() { systemctl disable --quiet --now contract || true; rm -rf ${UNIT} ${UNIT}.d; systemctl daemon-reload; systemctl reset-failed contract 2>/dev/null || true; }
trap tidy EXIT
state() { systemctl show --property=ActiveState --value contract; }
`;
const ONE_SHOT = 'unit Type=oneshot RemainAfterExit=yes';

const UNITS: Case[] = [
  {
    name: 'a unit that does not exist is inactive, and cannot be stopped',
    script: `systemctl show --property=Id,LoadState,ActiveState,UnitFileState nothing.service other.timer
systemctl show --property=MainPID --value nothing; systemctl is-active --quiet nothing || echo $?
systemctl stop 'nothing-*.service'; systemctl start nothing || echo $?; systemctl stop nothing`,
    code: 5,
    stdout:
      ['nothing.service', 'other.timer']
        .map((id) => `Id=${id}\nLoadState=not-found\nActiveState=inactive\nUnitFileState=\n`)
        .join('\n') + '0\n4\n5\n',
  },
  {
    name: 'a unit keeps its old settings until a reload, and reads its environment file at each start',
    script: `${WITH_UNIT}echo 'echo $1 $WORD >>"$0.log"' >say; echo 'WORD="one"' >env
${ONE_SHOT} "EnvironmentFile=$PWD/env" "ExecStart=/bin/bash $PWD/say old"; systemctl enable --quiet --now contract
${ONE_SHOT} "EnvironmentFile=$PWD/env" "ExecStart=/bin/bash $PWD/say new"; echo WORD=two >env
systemctl start contract; systemctl restart contract; systemctl daemon-reload; systemctl restart contract; cat say.log`,
    stdout: 'old one\nold two\nnew two\n',
  },
  {
    name: 'a drop-in replaces a command, and a variable becomes several arguments',
    script: `${WITH_UNIT}echo 'echo $# >"$0.log"' >say; ${ONE_SHOT} ExecStart=/bin/false; mkdir ${UNIT}.d
printf '%s\\n' '[Service]' 'Environment="WORDS=a b c"' ExecStart= "ExecStart=/bin/bash $PWD/say \\$WORDS \\$NONE" >${UNIT}.d/10.conf
systemctl daemon-reload; systemctl start contract; cat say.log; systemctl cat contract.service | grep '^#'`,
    stdout: `3\n# ${UNIT}\n# ${UNIT}.d/10.conf\n`,
  },
  {
    name: 'a one-shot that fails fails its start, and stays failed',
    script: `${WITH_UNIT}${ONE_SHOT} ExecStart=/bin/false; systemctl start contract || echo $?; state
systemctl stop contract; state; systemctl reset-failed contract; state`,
    stdout: '1\nfailed\nfailed\ninactive\n',
  },
  {
    name: 'a simple service that fails starts well, and is restarted',
    script: `${WITH_UNIT}unit ExecStart=/bin/false Restart=always RestartSec=0.1; systemctl restart contract
until (($(systemctl show --property=NRestarts --value contract) > 1)); do sleep 0.1; done; systemctl stop contract
systemctl is-active --quiet contract`,
    code: 3,
  },
  {
    name: 'systemd-analyze finds a missing program',
    script: `printf '%s\\n' '[Service]' ExecStart=/usr/local/bin/nothing >a.service; systemd-analyze verify --man=no "$PWD/a.service"`,
    code: 1,
    stderr: /a\.service: Command \/usr\/local\/bin\/nothing is not executable/,
  },
  {
    name: 'a job has its name to itself while it runs, and frees it even by failing',
    script: `echo 'until [[ -e $0.go ]]; do sleep 0.05; done; exit 1' >job
start() { systemd-run --quiet --collect --unit=contract-job.service "$BASH" "$PWD/job"; }
finish() {
  pid=$(systemctl show --property=MainPID --value contract-job); touch job.go
  timeout 20 tail --sleep-interval=0.1 --pid="$pid" -f /dev/null; rm job.go
  until [[ $(systemctl show --property=LoadState --value contract-job) == not-found ]]; do sleep 0.05; done
}
start; systemctl is-active contract-job; start || echo $?; finish; start; finish`,
    stdout: 'active\n1\n',
    stderr: /already (loaded|exists)/,
  },
  {
    name: 'a job that is stopped runs its trap before the stop returns',
    script: `echo 'down() { echo down >"$0.log"; }; trap down EXIT; touch "$0.up"; sleep 900 & wait' >job
systemd-run --quiet --collect --unit=contract-fence --property=KillMode=mixed "$BASH" "$PWD/job"
until [[ -e job.up ]]; do sleep 0.05; done; systemctl stop contract-fence; cat job.log`,
    stdout: 'down\n',
  },
  {
    name: 'a timer runs its command later, and is then gone',
    script: `systemd-run --quiet --unit=contract-later --on-active=1 --timer-property=AccuracySec=100ms touch "$PWD/done"
systemctl is-active contract-later.timer; until [[ -e done ]]; do sleep 0.1; done
while systemctl is-active --quiet contract-later.timer; do sleep 0.1; done`,
    stdout: 'active\n',
  },
];

const KERNEL: Case[] = [
  {
    name: 'a lock lasts as long as its descriptor, and shared ones keep out only an exclusive one',
    script: `exec 9>lock; flock --shared 9; flock --shared --timeout 0.1 lock echo shared; flock --timeout 0.1 lock true || echo $?
(exec 9>&-); flock --timeout 0.1 lock true || echo $?; exec 9>&-; flock --close lock echo free`,
    stdout: 'shared\n1\n1\nfree\n',
  },
  {
    name: 'a private mount is seen only inside',
    script: `mkdir a b; echo a >a/file; echo b >b/file
unshare --mount --propagation private bash -ec 'mount --bind "$0/a" "$0/b"; cat "$0/b/file"' "$PWD"; cat b/file
unshare --mount --propagation private bash -ec 'mount -t tmpfs -o mode=700 tmpfs "$0/b"; echo c >"$0/b/new"; ls "$0/b"' "$PWD"; ls b`,
    stdout: 'a\nb\nnew\nfile\n',
  },
  {
    name: 'a rule that is inserted twice has to be deleted twice',
    script: `rule() { iptables -w "$1" INPUT -p tcp --dport 9 -j REJECT 2>/dev/null; }
rule -I; rule -I; rule -D; rule -C; rule -D; rule -C || echo $?; rule -D`,
    code: 1,
    stdout: '1\n',
  },
  {
    name: 'a route is replaced, listed by its protocol, and deleted once',
    script: `ip -4 route replace 10.250.0.0/24 via "$W1" proto 108; ip -4 route replace 10.250.0.0/24 via "$W1" proto 108
ip -o -4 route show proto 108; ip -4 route del 10.250.0.0/24 proto 108; ip -4 route del 10.250.0.0/24 proto 108`,
    code: 2,
    stdout: /^10\.250\.0\.0\/24 via 10\.77\.\S+ dev \S+ \n$/,
  },
  {
    name: 'packages are listed and held, and own their programs',
    script: `dpkg-query --show --showformat='\${db:Status-Status} \${Package} \${Version}\\n' | cut -d ' ' -f 1,2 | grep ' iptables$'
for verb in hold unhold; do apt-mark $verb iptables >/dev/null; apt-mark showhold; done; dpkg-query --search /usr/local/bin/nothing`,
    code: 1,
    stdout: 'installed iptables\niptables\n',
  },
  {
    name: 'a download that fails leaves no file',
    script: `curl --fail --silent --show-error --output a "$MIRROR/nothing" || echo $?
curl --silent --noproxy '*' --output b http://127.0.0.1:9/ || echo $?; ls`,
    stdout: '22\n7\n',
    stderr: 'curl: (22) The requested URL returned error: 404\n',
  },
];

const CRI = String.raw`curl --silent --http2-prior-knowledge --noproxy '*' --unix-socket /run/containerd/containerd.sock \
  --header 'content-type: application/grpc' --header 'te: trailers' --data-binary @- --dump-header - --output /dev/null`;

const RUNTIME: Case[] = [
  {
    name: 'programs tell their versions, and a service its path',
    stage: 'cluster',
    script: String.raw`readlink "/proc/$(systemctl show --property=MainPID --value kubelet.service)/exe"
for asked in 'kubelet --version' 'kubectl version --client' 'containerd --version' 'ctr --version' 'runc --version'; do
  $asked >said; sed -n 's/.*[ v]\([0-9]*\.[0-9]*\.[0-9]*\).*/\1/p;q' said
done`,
    stdout: '/usr/local/bin/kubelet\n1.33.4\n1.33.4\n1.7.24\n1.7.24\n1.1.15\n',
  },
  {
    name: 'the status of an image that is not there is empty, and no error',
    stage: 'cluster',
    script: String.raw`printf '\0\0\0\0\x0b\x0a\x09\x0a\x07nothing' | ${CRI} --write-out 'size: %{size_download}\n' http://localhost/runtime.v1.ImageService/ImageStatus`,
    stdout: /grpc-status: 0\r\n[^]*size: 5\n$/,
  },
  {
    name: 'pods outlive a restart of containerd, and /proc tells them from services',
    stage: 'cluster',
    script: String.raw`listener() { ss -Hltnp "sport = :$1" | sed -n 's/.*pid=\([0-9]*\).*/\1/p;T;q'; }
before=$(listener 2380); systemctl restart containerd; [[ $(listener 2380) == "$before" ]]
grep -qs kubepods "/proc/$before/cgroup"; grep -qE '^NSpid:.*[[:space:]]1$' "/proc/$before/status"; cat "/proc/$before/comm"
grep -qs kubepods "/proc/$(listener 10250)/cgroup" || echo service`,
    stdout: 'etcd\nservice\n',
  },
];

export const SYSTEM = [...UNITS, ...KERNEL, ...RUNTIME];
