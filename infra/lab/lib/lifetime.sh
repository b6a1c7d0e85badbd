# shellcheck shell=bash
# The lab as a whole: who has it, and how it comes up and goes down.

# The namespaces' names belong to the machine, so there is one lab whatever $LAB says. In this folder:
#   lock    held while a command changes the lab, and for the whole of a `lab run`
#   folder  the $LAB of the lab that is up
#   owner   the pid of the `lab run` that made it
STATE=/run/keelson-lab

state() { cat "$STATE/$1" 2>/dev/null || true; }
is_up() { [[ -e $NETWORK && -e $RUN/ready ]]; }

need_same_folder() {
  local folder
  folder=$(state folder)
  [ "${folder:-$LAB}" = "$LAB" ] || die "another lab is up, in $folder. Take it down with: LAB=$folder lab down"
}

need_lab() {
  need_same_folder
  is_up || die 'no lab is up. Start one with: lab up 5'
}

# Holds the lock on descriptor 9, which nothing that outlives the command may inherit.
take_lab() { # --shared or --exclusive
  local owner
  mkdir -p "$STATE"
  owner=$(state owner)
  if [[ -z $owner || $owner != "${LAB_OWNER:-}" ]]; then
    exec 9>"$STATE/lock"
    flock --nonblock "$1" 9 || die "the lab is in use${owner:+ by \`lab run\` (pid $owner)}. Wait for that to end."
  fi
  need_same_folder
}

take_host() { take_lab --shared; need_host "$1"; }

write_inventory() {
  remove "$RUN/inventory"
  cp -r --no-preserve=mode "$HERE/inventory" "$RUN"
  cp "$LAB/checksums.yml" "$RUN/inventory/group_vars/all"
  cat >"$RUN/inventory/group_vars/all/login.yml" <<YML
ansible_user: ops
ansible_become: true
ansible_ssh_private_key_file: $RUN/key
ansible_ssh_common_args: -o UserKnownHostsFile=$RUN/known_hosts
YML
  : >"$RUN/known_hosts"
}

open_lab() {
  need_programs "${RUN_NEEDS[@]}"
  umask 022
  if ! is_up; then
    close_lab
    await_calm
    echo "$LAB" >"$STATE/folder"
    mount_disk
    make_network
    ssh-keygen -q -t ed25519 -N '' -f "$RUN/key"
    write_inventory
    touch "$RUN/ready"
  fi
  start_services
}

remove_hosts() {
  local n
  for n in $(host_numbers); do remove_host "$n"; done
}

reset_lab() { # count, [--debian12, numbers]
  local n older=()
  if (($# > 1)); then
    [ "$2" = --debian12 ] || die "'reset' takes --debian12, not '$2'."
    IFS=, read -ra older <<<"$3"
    for n in "${older[@]}"; do need_number "$n"; done
    has_debian12 || die 'Debian 12 is not built. Build it with: lab build mixed'
  fi
  remove_hosts
  printf '%s\n' "${older[@]}" >"$RUN/debian12-hosts"
  write_inventory
  start_services
  add_hosts "$1"
}

# Safe at any stage of a lab that came up or went down halfway.
close_lab() {
  rm -f "$RUN/ready"
  remove_hosts
  stop_services
  [ ! -e "$NETWORK" ] || ip netns del lab
  remove_disk
  remove "$STATE/folder" "$STATE/owner"
}

# Whatever the command left in the lab's network, such as a Keelson worker, has nothing more to reach.
close_run() {
  trap '' INT TERM HUP
  stop_services
  [ ! -e "$NETWORK" ] || ip netns pids lab | xargs -r kill -KILL 2>/dev/null || true
  close_lab
  remove_run_cgroups
}

# Ends a `lab run` before its hosts starve the machine. They go first, as a starved command may take long to end.
guard_machine() { # the run's pid
  local n
  while kill -0 "$1" 2>/dev/null; do
    if [ -n "$(shortage)" ]; then
      say "stopping: $(shortage)"
      for n in $(host_numbers); do runc kill "node$n" KILL 2>/dev/null || true; done
      kill "$1"
      return
    fi
    sleep 1
  done
}

run_in_new_lab() { # command…
  unset LAB_OWNER
  take_lab --exclusive
  if [ -n "$(state owner)" ]; then
    say "removing what an earlier \`lab run\` left behind"
    (close_run)
  fi
  ! is_up || die 'a lab is already up, and this would destroy it. Take it down with: lab down'
  build
  build_helm
  trap close_run EXIT
  open_lab
  echo $$ >"$STATE/owner"
  # In the background, as bash holds traps back until a foreground command ends. That makes it ignore Ctrl-C, hence env.
  (
    enter_run_cgroups
    LAB_OWNER=$$ exec env --default-signal=INT,QUIT nsenter --net="$NETWORK" -- "$@"
  ) <&0 9>&- &
  local command=$!
  trap 'kill "$command" 2>/dev/null || true; wait "$command" || true; exit 130' INT TERM HUP
  guard_machine $$ 9>&- &
  wait "$command"
}

show_status() {
  local n name power owner
  need_same_folder
  if is_built; then echo "built     $LAB"; else echo 'not built'; fi
  is_up || { echo down; return; }
  owner=$(state owner)
  echo "up        $RUN/inventory${owner:+, for \`lab run\` (pid $owner)}"
  for name in files registry; do
    printf '%-9s %s\n' "$name" "$(if is_serving "$name"; then echo serving; else echo stopped; fi)"
  done
  for n in $(host_numbers); do
    if ! is_running "$n"; then power=off; elif is_plugged_in "$n"; then power=running; else power='running, cut off'; fi
    printf '%-9s %-11s %s\n' "node$n" "$(address_of "$n")" "$power"
  done
}
