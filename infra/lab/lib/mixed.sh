# shellcheck shell=bash
# What only a cluster of mixed systems and runtimes needs, so that it is built on demand:
#   $LAB/debian12        a Debian 12 root with no Python, and without some of the packages that a node needs
#   $LAB/files/debian12  an apt repository with those, which is that system's only source
#   $LAB/debian12.yml    its own containerd and runc, since Debian 13's need a later glibc
#   $LAB/crun.yml        Debian 13's crun
# Each file of variables is written last. The other parts' digests stay as they are.

has_debian12() { [ -s "$LAB/debian12.yml" ]; }
has_crun() { [ -s "$LAB/crun.yml" ]; }

build_mixed() {
  ! has_debian12 || ! has_crun || return 0
  # A scenario asks from inside the lab's network, where there is no mirror. The `lab run` around it has one.
  if [[ -n ${LAB_OWNER:-} && /proc/self/ns/net -ef $NETWORK ]]; then
    nsenter --net="/proc/$LAB_OWNER/ns/net" -- env -u LAB_OWNER "$HERE/lab" build mixed
    return
  fi
  need_programs mmdebstrap:mmdebstrap python3:python3
  (
    cd "$LAB" || exit
    umask 022
    flock 8
    remove partial unpacked
    has_crun || build_crun
    has_debian12 || build_debian12
    rm -f digests pack.tgz
  ) 8>"$LAB/build.lock"
}

last_digest() { awk 'END {print "sha256:" $3}' digests; }

# crun gives every container the console, 5:1, and fails where it cannot. No host has that device. To systemd, crun
# also spells /dev/tty, 5:0, as all of 5:*. So in its table of devices both become /dev/ptmx, 5:2, which it asks for anyway.
drop_console() { # crun
  python3 - "$1" <<'PYTHON'
import pathlib, struct, sys
path = pathlib.Path(sys.argv[1])
tty, console, ptmx = (struct.pack('cii', b'c', 5, minor) for minor in (0, 1, 2))
program = path.read_bytes()
if program.count(tty) != 1 or program.count(console) != 1:
    sys.exit('lab: this crun has no table of devices that the lab knows.')
path.write_bytes(program.replace(tty, ptmx).replace(console, ptmx))
PYTHON
}

build_crun() {
  say crun
  local v
  bootstrap --variant=extract --include=crun trixie partial
  if [ ! -e base/usr/lib/x86_64-linux-gnu/libyajl.so.2 ]; then
    [ -z "$(host_numbers)" ] || die "the hosts' system lacks a library of crun's, and cannot change under them. First: lab down"
    cp -a partial/usr/lib/x86_64-linux-gnu/libyajl.so.* base/usr/lib/x86_64-linux-gnu
  fi
  # It does not start without /proc, so it cannot be asked.
  v=$(zcat partial/usr/share/doc/crun/changelog.Debian.gz | sed -nE '1s/^crun \(([0-9.]*[0-9]).*/\1/p')
  drop_console partial/usr/bin/crun
  publish partial/usr/bin/crun "github.com/containers/crun/releases/download/$v/crun-$v-linux-amd64" \
    CHECKSUMS crun_checksums "$v"
  remove partial
  printf 'crun_version: "%s"\ncrun_checksums:\n  amd64:\n    "%s": %s\n' "$v" "$v" "$(last_digest)" >partial
  mv partial crun.yml
}

index_packages() { # folder
  local deb
  for deb in "$1"/*.deb; do
    dpkg-deb --field "$deb"
    printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' "${deb##*/}" "$(stat -c %s "$deb")" "$(sha256sum <"$deb" | cut -c1-64)"
  done >"$1/Packages"
}

build_debian12() {
  say 'Debian 12'
  local deb name v packages=systemd,systemd-sysv,dbus,openssh-server,sudo,iproute2,kmod,procps,mount
  local offered='curl ca-certificates openssl iptables nftables conntrack ipset ipvsadm socat ethtool chrony tzdata'
  local apt='apt-get -o APT::Sandbox::User=root -qq'
  remove debian12 files/debian12
  bootstrap --variant=minbase --include="$packages" \
    --customize-hook="chroot \$1 sh -c 'mkdir -p /srv/offered/partial && cd /srv && $apt download containerd runc'" \
    --customize-hook="chroot \$1 $apt -o Dir::Cache::Archives=/srv/offered install --download-only $offered" \
    bookworm partial

  mkdir files/debian12
  # apt spells the colon of an epoch as %3a, which a file server would decode.
  for deb in partial/srv/offered/*.deb; do name=${deb##*/}; mv "$deb" "files/debian12/${name//%/_}"; done
  index_packages files/debian12
  for deb in partial/srv/*.deb; do dpkg -x "$deb" unpacked; done
  remove partial/srv/*
  make_blank_host partial
  echo "deb [trusted=yes] http://$GATEWAY:8080/debian12 ./" >partial/etc/apt/sources.list
  mv partial debian12

  {
    v=$(version_of unpacked/usr/bin/containerd); name=containerd-$v-linux-amd64.tar.gz
    tar -C unpacked/usr -czf pack.tgz bin/{containerd,containerd-shim-runc-v2,ctr}
    publish pack.tgz "github.com/containerd/containerd/releases/download/v$v/$name" "$name.sha256sum" - "$v"
    printf 'containerd_version: %s\ncontainerd_archive_checksum: %s\n' "$v" "$(last_digest)"
    v=$(version_of unpacked/usr/sbin/runc)
    publish unpacked/usr/sbin/runc "github.com/opencontainers/runc/releases/download/v$v/runc.amd64" runc.sha256sum - "$v"
    printf 'runc_version: %s\nrunc_binary_checksum: %s\n' "$v" "$(last_digest)"
  } >partial
  remove unpacked
  mv partial debian12.yml
}
