#!/usr/bin/env bash
# `lab run` for a command that uses Keelson. The lab's network has no route out, so Temporal's server is got first.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
"$here/lab" build
KEELSON_TEMPORAL_BIN=$(node "$here/../../dist/workers/embedded/fetch-server.js")
export KEELSON_TEMPORAL_BIN
exec "$here/lab" run "$@"
