# shellcheck shell=bash
# The lab's network, a bridge with no route out, and the two services that stand in for the internet.

NETWORK=/run/netns/lab
GATEWAY=10.77.0.1

address_of() { echo "10.77.0.$((10 + $1))"; }
inside() { nsenter --net="$NETWORK" "$@"; }
is_listening() { [ -n "$(ss "${@:2}" -Hltn "sport = :$1")" ]; } # port, options of ss…

make_network() {
  ip netns add lab || die 'this machine does not let root make a network namespace. A container must be privileged.'
  ip -n lab -batch - <<IP
link set lo up
link add br0 address 02:00:0a:4d:00:01 type bridge
addr add $GATEWAY/24 dev br0
link set br0 up
IP
}

connect() {
  local name=node$1
  ip netns add "lab-$name"
  ip -n lab link add "$name" master br0 up type veth \
    peer eth0 address "$(printf 02:00:0a:4d:00:%02x $((10 + $1)))" netns "lab-$name"
  ip -n "lab-$name" -batch - <<IP
link set lo up
addr add $(address_of "$1")/24 dev eth0
link set eth0 up
route add default via $GATEWAY
IP
}

# Off the bridge, a host keeps its carrier and its routes, and hears nothing.
unplug() { ip -n lab link set "node$1" nomaster; }
plug_in() { ip -n lab link set "node$1" master br0; }
is_plugged_in() { [[ $(ip -n lab -o link show "node$1") = *'master br0'* ]]; }

# A recorded pid may by now be another process's, but not one inside the lab's network.
is_serving() { [ -s "$RUN/$1.pid" ] && [ "/proc/$(<"$RUN/$1.pid")/ns/net" -ef "$NETWORK" ]; }
has_stopped() { ! is_serving "$1"; }

serve() { # name, port, command…
  ! is_serving "$1" || return 0
  nsenter --net="$NETWORK" setsid "${@:3}" &>>"$RUN/$1.log" </dev/null 9>&- &
  echo $! >"$RUN/$1.pid"
  disown
  wait_until 30 is_listening "$2" -N lab || die "the $1 service did not start: $(tail -5 "$RUN/$1.log")"
}

start_services() {
  registry_config :5000 >"$RUN/registry.yml"
  serve registry 5000 docker-registry serve "$RUN/registry.yml"
  serve files 8080 python3 -m http.server -d "$LAB/files" 8080
}

stop_services() {
  local name
  for name in registry files; do
    is_serving "$name" || continue
    kill -KILL "$(<"$RUN/$name.pid")"
    wait_until 30 has_stopped "$name" || die "the $name service (pid $(<"$RUN/$name.pid")) does not stop."
    rm "$RUN/$name.pid"
  done
}
