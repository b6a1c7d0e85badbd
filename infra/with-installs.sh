#!/usr/bin/env bash
# Installs Keelson from a tarball and from a git URL, and runs a command with KEELSON_INSTALLS naming the folder.
# The lab has no route to a registry, so this comes before it.
set -euo pipefail
root=$(dirname "$(realpath "$0")")/..
KEELSON_INSTALLS=$(mktemp -d)
export KEELSON_INSTALLS
trap 'rm -rf "$KEELSON_INSTALLS"' EXIT
(
  cd "$root"
  npm pack --silent --pack-destination "$KEELSON_INSTALLS"
  npm install --global --prefix "$KEELSON_INSTALLS/tarball" "$KEELSON_INSTALLS"/keelson-*.tgz
  npm install --global --prefix "$KEELSON_INSTALLS/git" "git+file://$PWD#$(git rev-parse HEAD)"
)
"$@"
