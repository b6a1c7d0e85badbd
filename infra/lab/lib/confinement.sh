# shellcheck shell=bash
# What keeps a host from harming the machine whose kernel it shares. A looser version has taken a machine down:
# read "Confinement" in docs/lab.md before you change anything here.

# Kernel settings that the whole machine shares. The kubelet and installers write them, so each host
# gets an ordinary file in their place, and the rest of /proc/sys outside net/ is read-only.
SHARED="vm/overcommit_memory vm/panic_on_oom vm/max_map_count kernel/panic kernel/panic_on_oops kernel/pid_max
  kernel/keys/root_maxkeys kernel/keys/root_maxbytes fs/inotify/max_user_instances fs/inotify/max_user_watches
  fs/aio-max-nr fs/file-max"
DROPPED="sys_time sys_module sys_boot sys_rawio sys_pacct sys_tty_config syslog wake_alarm block_suspend
  audit_control audit_read mac_admin mac_override bpf perfmon"
# System calls that load code into the machine's kernel, or stall it. Callers take ENOSYS for an older kernel.
ABSENT_CALLS="bpf perf_event_open io_uring_setup userfaultfd fanotify_init sync"
# Each of the machine's own sessions has 1024, so busy hosts cannot starve them.
CPU_SHARES=128
# Character devices that reach the machine itself, as MAJOR or MAJOR:MINOR: its memory, ports and kernel log, its
# consoles and input, hvc, and the miscellaneous ones (vsock, kvm, watchdog) but for tun, which runc insists on.
DENIED_DEVICES="1:1 1:2 1:4 1:11 4 5:1 7 13 229 $(awk '$2 != "tun" {print "10:" $1}' /proc/misc)"
# Hosts are stopped before the machine has less than this left.
MEMORY_FLOOR_MB=$(awk '/^MemTotal/{mb = int($2 / 1024 / 8); print (mb > 1024 ? mb : 1024)}' /proc/meminfo)
DISK_FLOOR_MB=2048
# All that a `lab run` gets for its command, what that starts, and every host. The memory includes the page cache.
RUN_MEMORY_GB=10
RUN_TASKS=8000
RUN_CPU_PERCENT=90
RUN_CONTROLLERS="memory pids cpu"
# A lab comes up only on a machine with a load below this for each core, and whose programs hold less memory than this.
CALM_LOAD=2
CALM_MEMORY_GB=${LAB_BESIDE_GB:-3}
# All that the hosts can ever write to the machine's disk. A host takes 1 GB, and 2.5 GB during an upgrade.
DISK_GB=${LAB_DISK_GB:-16}

# Gives $RUN a file system of its own. A host holds mounts of whatever its folders are on, and may remount, freeze or
# fill that. Deletions and flushes stop here too, so replacing hosts costs the machine's disk nothing more.
mount_disk() {
  local device status=0
  mkdir -p "$RUN"
  truncate -s "${DISK_GB}G" "$RUN.img"
  mkfs.ext4 -q -m 0 -O ^has_journal -E nodiscard "$RUN.img"
  device=$(losetup --find --show --direct-io=on "$RUN.img") || die 'this machine has no loop device for the hosts.'
  mount -o nobarrier,noinit_itable,noatime "$device" "$RUN" || status=$?
  # A device that is in use is only marked, and goes when it is unmounted.
  losetup --detach "$device"
  ((status == 0)) || die "cannot mount $RUN.img."
}

disk_is_released() { [[ ! -e $RUN.img || -z $(losetup --associated "$RUN.img") ]]; }

# The kernel lets go of the device some time after the last mount, and the next lab must not overlap with that.
remove_disk() {
  ! mountpoint -q "$RUN" || umount --lazy "$RUN"
  wait_until 30 disk_is_released || say "warning: something still uses the hosts' disk."
  remove "$RUN" "$RUN.img"
}

# Prints what the machine is short of, if anything.
shortage() {
  (($(awk '/^MemAvailable/{print int($2 / 1024)}' /proc/meminfo) >= MEMORY_FLOOR_MB)) ||
    echo "under $MEMORY_FLOOR_MB MB of memory is left."
  (($(df --output=avail -m "$LAB" | tail -1) >= DISK_FLOOR_MB)) || echo "under $DISK_FLOOR_MB MB of disk is left."
}

is_calm() { awk -v limit=$((CALM_LOAD * $(nproc))) '{exit $1 >= limit}' /proc/loadavg; }

held_mb() { awk '/^AnonPages/{print int($2 / 1024)}' /proc/meminfo; }

await_calm() {
  (($(held_mb) < CALM_MEMORY_GB * 1024)) ||
    die "other programs hold $(held_mb) MB of memory, and a lab can take its machine down. End them, or raise LAB_BESIDE_GB."
  ! is_calm || return 0
  say "waiting for the machine's load to fall below $CALM_LOAD for each core"
  wait_until 300 is_calm || die 'the machine is too busy for a lab. Let its other work end first.'
}

# Prints a controller's cgroup for a `lab run`, under the caller's own. There is none on cgroup v2.
run_cgroup() {
  awk -F: -v name="$1" '$2 ~ "(^|,)" name "(,|$)" {print "/sys/fs/cgroup/" name $3 "/lab-run"}' /proc/$$/cgroup
}

enter_cgroup() { # controller, file, limit
  local cgroup
  cgroup=$(run_cgroup "$1")
  [ -n "$cgroup" ] || return 0
  mkdir -p "$cgroup"
  echo "$3" >"$cgroup/$2"
  echo "$BASHPID" >"$cgroup/cgroup.procs"
}

# Moves this subshell under the limits of a run. The hosts that it boots nest there.
enter_run_cgroups() {
  enter_cgroup memory memory.limit_in_bytes "${RUN_MEMORY_GB}G"
  enter_cgroup pids pids.max "$RUN_TASKS"
  # In microseconds of each period of 100 ms.
  enter_cgroup cpu cpu.cfs_quota_us $(($(nproc) * RUN_CPU_PERCENT * 1000))
}

remove_run_cgroups() {
  local controller
  for controller in $RUN_CONTROLLERS; do rmdir "$(run_cgroup "$controller")" 2>/dev/null || true; done
}

confine() { # host's name, its folder
  local name=$1 dir=$2 key
  for key in $SHARED; do mkdir -p "$dir/sysctl/${key%/*}"; cat "/proc/sys/$key" >"$dir/sysctl/$key"; done
  head -1 /proc/swaps >"$dir/sysctl/swaps"
  # Runs as the host's first process. The kubelet needs shared mounts and something at /dev/kmsg.
  cat >"$dir/rootfs/boot.sh" <<BOOT
mount --bind /proc/sys /proc/sys; mount --bind /proc/sys/net /proc/sys/net; mount -o remount,bind,ro /proc/sys
for key in ${SHARED//$'\n'/}; do mount --bind /.sysctl/\$key /proc/sys/\$key; done
mount --bind /.sysctl/swaps /proc/swaps
mount --make-rshared /; ln -s /dev/null /dev/kmsg
exec /sbin/init
BOOT
  # containerd's overlay snapshots cannot sit on an overlay, hence the two bind mounts. The relative
  # cgroupsPath nests the host under the caller's cgroup, and only capabilities the caller has are asked for.
  # Privileged pods need devices allowed by default, so the others are denied by name. Address family 40 is vsock,
  # which leads to a virtual machine's hypervisor from any network namespace, and which systemd opens unasked.
  jq -n --arg name "$name" --arg dir "$dir" --arg dropped "$DROPPED" --arg devices "$DENIED_DEVICES" \
    --arg absent "$ABSENT_CALLS" --argjson shares "$CPU_SHARES" \
    --arg caps "$(capsh --decode="$(awk '/CapBnd/{print $2}' /proc/self/status)" | cut -d= -f2)" '
    ($caps | split(",") - [$dropped | "cap_" + scan("\\S+")] | map(ascii_upcase)) as $c |
    def bind(from; to): {source: "\($dir)/\(from)", destination: to, type: "bind", options: ["rbind"]};
    def fs(type; to; options): {source: type, destination: to, type: type, options: options};
    { ociVersion: "1.0.2", hostname: $name, root: {path: "rootfs"},
      process: {args: ["sh", "/boot.sh"], cwd: "/", user: {uid: 0, gid: 0}, oomScoreAdj: 500,
        env: ["PATH=/usr/sbin:/usr/bin", "container=lab"], capabilities: {bounding: $c, effective: $c, permitted: $c}},
      mounts: [fs("proc"; "/proc"; []), fs("tmpfs"; "/dev"; ["mode=755"]), fs("devpts"; "/dev/pts"; ["newinstance", "ptmxmode=0666"]),
        fs("tmpfs"; "/dev/shm"; []), fs("sysfs"; "/sys"; ["ro"]), fs("cgroup"; "/sys/fs/cgroup"; ["rw"]), fs("tmpfs"; "/run"; ["mode=755"]),
        bind("containerd"; "/var/lib/containerd"), bind("kubelet"; "/var/lib/kubelet"), bind("sysctl"; "/.sysctl")],
      linux: {cgroupsPath: "lab-\($name)", maskedPaths: ["/proc/sysrq-trigger", "/proc/kcore"],
        readonlyPaths: ["/proc/irq", "/proc/bus", "/proc/fs"],
        resources: {memory: {limit: 2147483648}, pids: {limit: 2000}, cpu: {shares: $shares},
          devices: [{allow: true, access: "rwm"}, {allow: false, type: "b", access: "rw"},
            ($devices | scan("\\S+") | split(":") | map(tonumber) | {allow: false, type: "c", major: .[0], minor: .[1], access: "rw"})]},
        seccomp: {defaultAction: "SCMP_ACT_ALLOW", syscalls: [{names: ["swapon", "swapoff"], action: "SCMP_ACT_ERRNO"},
          {names: ($absent | split(" ")), action: "SCMP_ACT_ERRNO", errnoRet: 38},
          {names: ["socket"], action: "SCMP_ACT_ERRNO", errnoRet: 97, args: [{index: 0, value: 40, op: "SCMP_CMP_EQ"}]}]},
        namespaces: [{type: "pid"}, {type: "mount"}, {type: "uts"}, {type: "ipc"}, {type: "cgroup"},
          {type: "network", path: "/run/netns/lab-\($name)"}]} }' >"$dir/config.json"
}
