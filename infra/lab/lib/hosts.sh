# shellcheck shell=bash
# One host: a runc container that boots systemd and sshd from an overlay on its system. Functions take its number.

runc() { "$LAB/runner/bin/runc" --root "$RUN/runc" "$@"; }

host_numbers() {
  local dir
  for dir in "$RUN"/node*; do echo "${dir##*/node}"; done | sort -n
}

# config.json is written last.
has_disk() { [ -s "$RUN/node$1/config.json" ]; }
is_running() { [[ $(runc state "node$1" 2>/dev/null) = *'"status": "running"'* ]]; }
is_off() { ! is_running "$1"; }

need_host() {
  need_number "$1"
  need_lab
  has_disk "$1" || die "there is no node$1. Make it with: lab up $1"
}

need_running() { is_running "$1" || die "node$1 is off. Boot it with: lab start $1"; }

known_hosts_line() { echo "$(address_of "$1") $(<"$RUN/host-keys/node$1.pub")"; }

system_of() { if grep -qsx "$1" "$RUN/debian12-hosts"; then echo "$LAB/debian12"; else echo "$LAB/base"; fi; }

make_disk() {
  local name=node$1 dir=$RUN/node$1 key=$RUN/host-keys/node$1
  local root=$dir/rootfs system
  system=$(system_of "$1")
  mkdir -p "$dir"/{upper,work,rootfs,sysctl,containerd,kubelet} "${key%/*}"
  mount -t overlay overlay -o "lowerdir=$system,upperdir=$dir/upper,workdir=$dir/work" "$root" ||
    die "cannot mount an overlay on $system."
  echo "$name" >"$root/etc/hostname"
  echo "127.0.0.1 localhost $name" >"$root/etc/hosts"
  echo "nameserver $GATEWAY" >"$root/etc/resolv.conf"
  [ -e "$key" ] || ssh-keygen -q -t ed25519 -N '' -C "$name" -f "$key"
  cp "$key" "$root/etc/ssh/ssh_host_ed25519_key"
  cp "$key.pub" "$root/etc/ssh/ssh_host_ed25519_key.pub"
  install -D -m 644 "$RUN/key.pub" "$root/home/ops/.ssh/authorized_keys"
  # `lab ssh` trusts this file. The inventory's own goes stale after a new key, as a user's would.
  known_hosts_line "$1" >"$dir/known_hosts"
  confine "$name" "$dir"
}

power_on() {
  ! is_running "$1" || return 0
  [ -z "$(shortage)" ] || die "node$1 stays off: $(shortage)"
  [ "$(nice)" = 0 ] || say "warning: node$1 inherits niceness $(nice), which can make etcd time out."
  power_off "$1"
  connect "$1"
  runc run -d -b "$RUN/node$1" "node$1" &>"$RUN/node$1/console.log" </dev/null 9>&- ||
    die "node$1 did not start: $(tail -5 "$RUN/node$1/console.log")"
}

await_boot() {
  wait_until 60 is_listening 22 -N "lab-node$1" ||
    die "node$1 has no sshd after 60 s. See $RUN/node$1/console.log, and: lab exec $1 journalctl -b"
}

# It is unplugged first, so that peers see silence and not closed connections. Its link and namespace are not torn
# down until nothing runs in them.
power_off() {
  unplug "$1" 2>/dev/null || true
  if is_running "$1"; then
    runc kill "node$1" KILL 2>/dev/null || true
    wait_until 60 is_off "$1" || die "node$1 does not stop."
  fi
  [ ! -d "$RUN/runc/node$1" ] || runc delete -f "node$1"
  ip -n lab link del "node$1" 2>/dev/null || true
  [ ! -e "/run/netns/lab-node$1" ] || ip netns del "lab-node$1"
}

remove_host() {
  power_off "$1"
  ! mountpoint -q "$RUN/node$1/rootfs" || umount "$RUN/node$1/rootfs" ||
    die "something still uses $RUN/node$1/rootfs. Leave that folder and try again."
  remove "$RUN/node$1"
}

add_hosts() { # count
  local n
  for n in $(seq "$1"); do
    if ! has_disk "$n"; then
      remove_host "$n"
      make_disk "$n"
      known_hosts_line "$n" >>"$RUN/known_hosts"
    fi
    power_on "$n"
    await_boot "$n"
  done
}

wipe_host() { # number, [--new-key]
  [ "${2:---new-key}" = --new-key ] || die "'wipe' takes --new-key, not '$2'."
  remove_host "$1"
  [ $# = 1 ] || rm "$RUN/host-keys/node$1"{,.pub}
  make_disk "$1"
  power_on "$1"
  await_boot "$1"
}

ssh_to_host() { # number, command…
  inside ssh -F none -i "$RUN/key" -o IdentitiesOnly=yes -o UserKnownHostsFile="$RUN/node$1/known_hosts" \
    -o ConnectTimeout=10 -- "ops@$(address_of "$1")" "${@:2}"
}

exec_on_host() { # number, command…
  exec "$LAB/runner/bin/runc" --root "$RUN/runc" exec -e PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin \
    -e HOME=/root -e KUBECONFIG=/etc/kubernetes/admin.conf "node$1" "${@:2}"
}
