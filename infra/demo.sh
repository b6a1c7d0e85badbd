#!/usr/bin/env bash
# Installs a real cluster on lab hosts, kills Keelson halfway, and runs the same command again to finish.
set -euo pipefail
cd "$(dirname "$(realpath "$0")")/.."
lab=infra/lab/lab

say() { printf '\n==> %s\n' "$*"; }
die() { echo "demo: $*" >&2; exit 1; }

prepare() {
  [[ $(uname -sm) = 'Linux x86_64' && $EUID = 0 ]] ||
    die "its five hosts are containers, so it needs root on x86-64 Debian 12 or later, with micromamba, 8 GB of memory and 20 GB of disk.
On such a machine: sudo env \"PATH=\$PATH\" npm run demo
Anywhere else, \`npm ci && npm test\` needs none of this."
  say 'Getting what the lab needs'
  $lab setup
  $lab build
  say 'Building Keelson'
  [ node_modules/.package-lock.json -nt package-lock.json ] || npm ci --no-audit --no-fund
  npm run --silent build
}

is_halfway() { $lab exec 1 kubectl --request-timeout=2s get node node1 &>/dev/null; }

install_crash_and_resume() {
  local inventory=${LAB:-/var/tmp/lab}/run/inventory cli worker server
  local apply=(node dist/cli/main.js apply --yes -i "$inventory")
  # The demo must use a server of its own, not one that this shell is set up for.
  unset "${!TEMPORAL_@}"

  say 'Booting five blank hosts'
  $lab up 5

  say "keelson apply --yes -i $inventory"
  # Plain lines: a live display that is killed leaves the terminal in a mess.
  "${apply[@]}" > >(cat) 2>&1 </dev/null &
  cli=$!
  until is_halfway; do
    kill -0 $cli 2>/dev/null || die 'the install ended before its first control plane was up. Its output is above.'
    sleep 1
  done

  worker=$(jq -e .pid "$KEELSON_HOME/embedded.json")
  server=$(jq -e .serverPid "$KEELSON_HOME/embedded.json")
  kill -9 $cli "$worker" "$server"
  wait $cli 2>/dev/null || true
  say "The first control plane is up. Killed with -9: the command ($cli), its worker ($worker) and Temporal ($server)"
  sleep 3

  say 'The same command again'
  "${apply[@]}"

  say 'kubectl get nodes'
  $lab exec 1 kubectl get nodes
  say 'Removing the hosts'
}

if [ "${1:-}" = --inside-lab ]; then
  install_crash_and_resume
else
  prepare
  KEELSON_HOME=$(mktemp -d)
  export KEELSON_HOME
  trap 'rm -rf "$KEELSON_HOME"' EXIT
  infra/lab/with-temporal.sh infra/demo.sh --inside-lab
fi
