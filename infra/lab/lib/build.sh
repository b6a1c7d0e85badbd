# shellcheck shell=bash
# Builds everything the hosts need, from Debian's and conda-forge's packages only:
#   $LAB/base           a Debian 13 root with systemd and sshd, and no Kubernetes or container runtime
#   $LAB/files          downloads, laid out as <upstream host>/<upstream path>, each with its checksum file
#   $LAB/registry       images, under the names that kubeadm and Kubespray ask for
#   $LAB/checksums.yml  the digests of these builds, which differ from upstream's, in Kubespray's variables
#   $LAB/newer.yml      the later of the two versions of containerd, runc and etcd
# Each part gets its name only when it is whole, so a build that was cut off goes on from where it stood.

read -ra VERSIONS <<<"${LAB_VERSIONS:-1.32.3 1.33.4 1.34.3}"
HELM_VERSION=4.2.0

is_built() {
  local v
  [[ -d $LAB/base && -s $LAB/newer.yml ]] && has_runner || return 1
  for v in "${VERSIONS[@]}"; do
    grep -qsF " $v: " "$LAB/checksums.yml" && has_images "$v" || return 1
  done
}

build() {
  ! is_built || return 0
  need_programs "${RUN_NEEDS[@]}" "${BUILD_NEEDS[@]}"
  need_micromamba
  mkdir -p "$LAB"
  (
    cd "$LAB" || exit
    umask 022
    flock 8
    ! is_built || exit 0
    say "building into $LAB, once: about 2 minutes and 3.4 GB"
    remove partial conda
    [ -d base ] || build_base
    [ -d newer ] || build_newer
    has_runner || build_runner
    conda_programs tools coredns coredns
    for v in "${VERSIONS[@]}"; do
      conda_programs "$v" "$(echo kube{adm,let,ctl} kube-{apiserver,controller-manager,scheduler,proxy})" \
        kubernetes-{server,node,client}="$v"
    done
    publish_downloads
    build_images
  ) 8>"$LAB/build.lock"
}

# For the scenarios of backups. No host needs it.
build_s3() {
  [ ! -d "$LAB/bin/s3" ] || return 0
  need_micromamba
  (
    cd "$LAB" || exit
    flock 8
    remove partial conda
    conda_programs s3 weed seaweedfs
  ) 8>"$LAB/build.lock"
}

# For the scenario of charts. Its digest is in the checksum file beside it, and in no variable.
build_helm() {
  local name=helm-v$HELM_VERSION-linux-amd64.tar.gz
  [ ! -s "$LAB/files/get.helm.sh/$name.sha256sum" ] || return 0
  need_micromamba
  (
    cd "$LAB" || exit
    umask 022
    flock 8
    remove partial conda
    conda_programs "helm-$HELM_VERSION" helm kubernetes-helm="$HELM_VERSION"
    mkdir -p partial files/get.helm.sh
    tar -C "bin/helm-$HELM_VERSION" -czf "partial/$name" --transform 's,^,linux-amd64/,' helm
    (cd partial && sha256sum "$name" >"$name.sha256sum")
    mv "partial/$name" "partial/$name.sha256sum" files/get.helm.sh
    remove partial
  ) 8>"$LAB/build.lock"
}

# From this machine's own Debian mirror, with its own rule on how old the mirror's index may be.
bootstrap() {
  local mirror=${LAB_MIRROR:-} sources=/etc/apt/sources.list.d/debian.sources freshness
  [[ -n $mirror || ! -f $sources ]] || mirror=$(awk '/^URIs/{print $2; exit}' "$sources")
  freshness=$(apt-config dump Acquire::Check-Valid-Until)
  mmdebstrap --quiet --aptopt="${freshness:-Acquire::Check-Valid-Until \"true\"}" "$@" \
    "${mirror:-http://deb.debian.org/debian}"
}

make_blank_host() { # root
  rm -f "$1"/etc/ssh/ssh_host_* "$1/etc/apt/sources.list"
  : >"$1/etc/machine-id"
  chroot "$1" useradd -m -s /bin/bash -p '*' ops
  echo 'ops ALL=(ALL) NOPASSWD:ALL' >"$1/etc/sudoers.d/ops"
  SYSTEMD_LOG_LEVEL=err chroot "$1" systemctl -q mask systemd-binfmt.service proc-sys-fs-binfmt_misc.automount \
    sys-kernel-debug.mount sys-kernel-tracing.mount sys-kernel-config.mount console-getty.service \
    getty-static.service apt-daily.timer apt-daily-upgrade.timer fstrim.timer
}

build_base() {
  say 'Debian 13'
  local deb packages=systemd,systemd-sysv,dbus,openssh-server,sudo,iproute2,iptables,nftables,conntrack,socat
  packages+=,e2fsprogs,rsync,unzip,iputils-ping,ethtool,kmod,procps,curl,ca-certificates,openssl,ipset,libseccomp2
  packages+=,mount,python3,python3-apt
  packages+=,liblua5.4-0,libjemalloc2,libopentracing-c-wrapper0t64 # what haproxy loads
  packages+=,libyajl2 # and crun
  local unpacked="containerd runc etcd-server etcd-client containernetworking-plugins haproxy nginx libnginx-mod-stream"
  bootstrap --variant=minbase --include="$packages" \
    --customize-hook="chroot \$1 sh -c 'cd /srv && apt-get -o APT::Sandbox::User=root download -qq $unpacked'" \
    trixie partial
  remove debs
  for deb in partial/srv/*.deb; do dpkg -x "$deb" debs; rm "$deb"; done
  make_blank_host partial
  mv partial base
}

build_newer() {
  say "containerd, runc and etcd from Debian's testing suite"
  bootstrap --variant=extract --include=containerd,runc,etcd-server,etcd-client forky partial
  mv partial newer
}

conda_create() { MAMBA_ROOT_PREFIX=$LAB/conda micromamba create -q -y -c conda-forge "$@" >/dev/null; }

# The runc that runs the hosts. It finds its libraries by an absolute path, so it is built in its place.
has_runner() { "$LAB/runner/bin/runc" --version &>/dev/null; }

build_runner() {
  remove runner
  conda_create -p "$LAB/runner" runc
  remove conda
}

conda_programs() { # folder under bin/, programs to keep, packages…
  [ ! -d "bin/$1" ] || return 0
  say "${*:3}"
  local program
  conda_create --no-deps -p "$LAB/conda/env" "${@:3}"
  mkdir -p bin partial
  for program in $2; do mv "conda/env/bin/$program" partial; done
  mv partial "bin/$1"
  remove conda
}

version_of() {
  cp "$1" base/tmp/probe
  chroot base /tmp/probe --version | grep -oE '[0-9]+\.[0-9]+\.[0-9]+' | sed -n 1p
  rm base/tmp/probe
}

publish() { # source, path under files/, checksum file beside it, Kubespray's variable, version
  local digest; digest=$(sha256sum <"$1" | cut -c1-64)
  install -D "$1" "files/$2"
  # dl.k8s.io gives the digest alone, GitHub's releases give sha256sum's line.
  if [[ $2 = dl.* ]]; then echo "$digest"; else echo "$digest  ${2##*/}"; fi >"files/${2%/*}/$3"
  echo "$4 $5 $digest" >>digests
}

publish_runtime() { # root of unpacked Debian packages; prints their versions as variables
  local bin=$1/usr/bin v name
  v=$(version_of "$bin/containerd"); name=containerd-$v-linux-amd64.tar.gz; echo "containerd_version: $v"
  tar -C "$1/usr" -czf pack.tgz bin/{containerd,containerd-shim-runc-v2,ctr}
  publish pack.tgz "github.com/containerd/containerd/releases/download/v$v/$name" \
    "$name.sha256sum" containerd_archive_checksums "$v"
  v=$(version_of "$bin/runc"); echo "runc_version: $v"
  publish "$bin/runc" "github.com/opencontainers/runc/releases/download/v$v/runc.amd64" \
    runc.sha256sum runc_checksums "$v"
  v=$(version_of "$bin/etcd"); name=etcd-v$v-linux-amd64; echo "etcd_version: $v"
  tar -C "$bin" -czf pack.tgz --transform "s,^,$name/," etcd{,ctl,utl}
  publish pack.tgz "github.com/etcd-io/etcd/releases/download/v$v/$name.tar.gz" \
    SHA256SUMS etcd_binary_checksums "$v"
}

publish_downloads() {
  say downloads
  local v program cni=cni-plugins-linux-amd64-v1.1.1.tgz
  rm -f checksums.yml digests
  for v in "${VERSIONS[@]}"; do
    for program in kubeadm kubelet kubectl; do
      publish "bin/$v/$program" "dl.k8s.io/release/v$v/bin/linux/amd64/$program" \
        "$program.sha256" "${program}_checksums" "$v"
    done
  done
  publish_runtime debs >/dev/null
  publish_runtime newer >newer.yml
  tar -C debs/usr/lib/cni -czf pack.tgz .
  publish pack.tgz "github.com/containernetworking/plugins/releases/download/v1.1.1/$cni" \
    "$cni.sha256" cni_binary_checksums 1.1.1
  sort -k1,1 -k2,2Vr digests |
    awk '$1 != last {print $1 ":\n  amd64:"; last = $1} {print "    " $2 ": sha256:" $3}' >partial
  mv partial checksums.yml
  rm pack.tgz digests
}
