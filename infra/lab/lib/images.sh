# shellcheck shell=bash
# The images in $LAB/registry. Each is one layer, put together in $LAB/partial/root.

IMAGE=partial/root

# kube-proxy is pushed last.
has_images() { [ -e "$LAB/registry/docker/registry/v2/repositories/kube-proxy/_manifests/tags/v$1/current/link" ]; }

registry_config() { # address
  cat <<YML
version: 0.1
log: {level: error, accesslog: {disabled: true}}
storage: {filesystem: {rootdirectory: "$LAB/registry"}}
http: {addr: "$1"}
YML
}

# In namespaces of its own, so that the registry takes no port of the machine's and cannot outlive the build.
build_images() {
  say images
  mkdir -p "$IMAGE"
  unshare --net --pid --fork --kill-child bash -euo pipefail -O inherit_errexit -c \
    "$(declare -p LAB VERSIONS IMAGE; declare -f); push_images"
  remove partial
}

push_images() {
  ip link set lo up
  registry_config 127.0.0.1:5000 >partial/registry.yml
  docker-registry serve partial/registry.yml >partial/registry.log 2>&1 &
  wait_until 30 is_listening 5000 || die "the registry did not start: $(tail -5 partial/registry.log)"
  local v wanted pause coredns
  wanted=$(for v in "${VERSIONS[@]}"; do
    "bin/$v/kubeadm" config images list --kubernetes-version "v$v" 2>/dev/null
  done | cut -d/ -f2- | sort -u)
  mapfile -t pause < <(grep ^pause <<<"$wanted")
  mapfile -t coredns < <(grep ^coredns <<<"$wanted")
  pause_image "${pause[@]}"
  coredns_image "${coredns[@]}"
  etcd_image debs
  etcd_image newer
  load_balancer_images
  busybox_image
  for v in "${VERSIONS[@]}"; do kubernetes_images "$v"; done
}

# Copies programs into the image, with the libraries they load from the base system.
add_programs() {
  local program lib
  for program; do
    install -D "$program" "$IMAGE/usr/local/bin/${program##*/}"
    cp "$program" base/tmp/probe
    # ldd calls conda-forge's PIE builds static, yet they need the loader.
    { echo /lib64/ld-linux-x86-64.so.2; chroot base ldd /tmp/probe 2>/dev/null || true; } | grep -o '/[^ ]*' |
      while read -r lib; do
        mkdir -p "$IMAGE${lib%/*}"
        chroot base cat "$lib" >"$IMAGE$lib"
        chmod +x "$IMAGE$lib"
      done
  done
  rm -f base/tmp/probe
}

push() { # entrypoint as JSON, name:tag…
  local name
  mkdir -p "$IMAGE/tmp"
  tar -C "$IMAGE" -cf partial/layer.tar .
  jq -n --argjson e "$1" --arg d "sha256:$(sha256sum <partial/layer.tar | cut -c1-64)" \
    '{architecture: "amd64", os: "linux", rootfs: {type: "layers", diff_ids: [$d]},
      config: {Entrypoint: $e, Env: ["PATH=/usr/local/bin:/usr/sbin:/usr/bin:/bin"]}}' >partial/config.json
  echo '[{"Config":"config.json","Layers":["layer.tar"]}]' >partial/manifest.json
  tar -C partial -cf partial/image.tar layer.tar config.json manifest.json
  for name in "${@:2}"; do
    skopeo copy -q --dest-tls-verify=false docker-archive:partial/image.tar "docker://127.0.0.1:5000/$name"
  done
  remove "$IMAGE"
  mkdir "$IMAGE"
}

# It must exit when given an argument: kubeadm's upgrade health check runs `pause -v`.
pause_image() {
  gcc -static -O2 -xc - -o "$IMAGE/pause" <<'C'
#include <signal.h>
#include <unistd.h>
void quit(int number) { _exit(0); }
int main(int argc, char **argv) {
  if (argc > 1) return 0;
  signal(SIGTERM, quit);
  signal(SIGINT, quit);
  signal(SIGCHLD, SIG_IGN);
  for (;;) pause();
}
C
  push '["/pause"]' "$@"
}

# conda-forge's CoreDNS is 1.8, older than the cache plugin's "disable" option in kubeadm's Corefile.
coredns_image() {
  add_programs bin/tools/coredns /bin/busybox
  local script="busybox grep -v disable \$1 >/dev/shm/Corefile; exec coredns -conf /dev/shm/Corefile"
  push "[\"busybox\",\"sh\",\"-c\",\"$script\"]" "$@"
}

# Only under its true version: kubeadm picks etcd's flags by the tag, so clusters here pin etcd's.
etcd_image() { # root of unpacked Debian packages
  local v
  v=$(version_of "$1/usr/bin/etcd")
  add_programs "$1"/usr/bin/etcd{,ctl,utl}
  push null "etcd:$v-0" "coreos/etcd:v$v"
}

load_balancer_images() {
  add_programs debs/usr/sbin/haproxy
  push '["haproxy","-W","-db","-f","/usr/local/etc/haproxy/haproxy.cfg"]' library/haproxy:lab

  add_programs debs/usr/sbin/nginx
  mkdir -p "$IMAGE"/{etc,var/log/nginx,var/lib/nginx,run}
  cp base/etc/{passwd,group} "$IMAGE/etc"
  echo nobody:x:65533: >>"$IMAGE/etc/group"
  install -D debs/usr/lib/nginx/modules/ngx_stream_module.so "$IMAGE/stream.so"
  push '["nginx","-g","load_module /stream.so; daemon off;"]' library/nginx:lab
}

busybox_image() {
  install -D /bin/busybox "$IMAGE/bin/busybox"
  chroot "$IMAGE" /bin/busybox --install -s /bin
  push null busybox:lab
}

kubernetes_images() { # version
  local part
  for part in apiserver controller-manager scheduler; do
    add_programs "bin/$1/kube-$part"
    push null "kube-$part:v$1"
  done
  add_programs "bin/$1/kube-proxy" base/usr/sbin/{xtables-nft-multi,nft,conntrack}
  for part in ip{,6}tables{,-save,-restore}; do ln -s xtables-nft-multi "$IMAGE/usr/local/bin/$part"; done
  mkdir -p "$IMAGE/usr/lib/x86_64-linux-gnu" "$IMAGE/etc"
  cp -a base/usr/lib/x86_64-linux-gnu/{xtables,libm.so.6} "$IMAGE/usr/lib/x86_64-linux-gnu"
  cp base/etc/protocols "$IMAGE/etc"
  push null "kube-proxy:v$1"
}
