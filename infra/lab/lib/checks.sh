# shellcheck shell=bash
# What the lab needs from the machine, and how it says that something is missing.

# Each is PROGRAM:DEBIAN_PACKAGE.
RUN_NEEDS=(docker-registry:docker-registry jq:jq ip:iproute2 capsh:libcap2-bin ssh:openssh-client python3:python3
  openssl:openssl nsenter:util-linux mkfs.ext4:e2fsprogs losetup:mount)
BUILD_NEEDS=(mmdebstrap:mmdebstrap skopeo:skopeo /bin/busybox:busybox-static gcc:gcc)

say() { echo "lab: $*" >&2; }
die() { say "$@"; exit 2; }

need_root() {
  [ "$(uname -sm)" = 'Linux x86_64' ] || die "the hosts are x86-64 Linux containers, and this machine is $(uname -sm)."
  [ "$EUID" = 0 ] || die "it makes namespaces and mounts, so it needs root. Run it with: sudo env \"PATH=\$PATH\" …"
}

need_programs() {
  local need missing=()
  for need; do command -v "${need%:*}" >/dev/null || missing+=("${need#*:}"); done
  ((${#missing[@]} == 0)) || die "these Debian packages are missing: ${missing[*]}. Install them with: $HERE/lab setup"
}

need_micromamba() {
  command -v micromamba >/dev/null ||
    die "Kubernetes comes from conda-forge, so micromamba must be on the PATH. See https://mamba.readthedocs.io"
}

need_number() {
  [[ $1 =~ ^[1-9][0-9]?$ ]] || die "expected a number from 1 to 99, not '$1'."
}

install_packages() {
  local package missing=()
  command -v apt-get >/dev/null || die "the lab is built with Debian's tools, and this machine has no apt-get."
  is_built || need_micromamba
  for package in "${RUN_NEEDS[@]#*:}" "${BUILD_NEEDS[@]#*:}" libc6-dev nftables debian-archive-keyring; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  say "installing ${missing[*]}"
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
  # Debian starts a registry on every address of the machine. The lab wants only the program.
  if [[ " ${missing[*]} " = *' docker-registry '* && -d /run/systemd/system ]]; then
    systemctl -q disable --now docker-registry
  fi
}

wait_until() { # seconds, command…
  local deadline=$((SECONDS + $1))
  until "${@:2}"; do
    ((SECONDS < deadline)) || return 1
    sleep 0.1
  done
}

# A mount that was left behind must not lead this into the machine's own files.
remove() { rm -rf --one-file-system -- "$@"; }
