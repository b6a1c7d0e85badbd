/**
 * Puts cluster DNS first in a host's resolver, for as long as it answers.
 *
 * A service does it, and not a file written once: dhclient, NetworkManager and resolvconf rewrite `/etc/resolv.conf`
 * whenever they like, and a dead first server would slow the very image pulls that bring cluster DNS up.
 */
import { KEELSON, KUBERNETES } from '../layout.ts';
import { clusterDns, clusterNameservers } from '../nameservers.ts';
import { sh, type Script } from '../shell.ts';
import type { ClusterSpec, HostFile, HostSpec, ResolverSettings } from '../spec.ts';
import { apiServiceQuery } from './dns-query.ts';
import { command, MANAGED_NOTICE, unitFile } from './unit.ts';

export const RESOLVER = 'keelson-resolver';

/** The host's resolver without cluster DNS. CoreDNS forwards to what the kubelet gives it, and would loop otherwise. */
export const PODS_RESOLV_CONF = `${KEELSON.state}/pods-resolv.conf`;

export const RESOLVED_DROP_IN = '/run/systemd/resolved.conf.d/zz-keelson.conf';

const [HOSTS_FILE, RESOLVED_FILE] = ['/etc/resolv.conf', '/run/systemd/resolve/resolv.conf'];
const INTERVAL_SECONDS = 5;
const FAILURES_TO_LEAVE = 3;
const SECONDS_BETWEEN_NUDGES = 300;

/** Whether the kubelet would give pods a file that comes to name cluster DNS, and so gets Keelson's copy of it. */
export function sparesPods({ settings }: HostSpec): boolean {
  const { resolvConf = HOSTS_FILE } = settings.kubelet.config;
  return settings.system.resolver !== undefined && (resolvConf === HOSTS_FILE || resolvConf === RESOLVED_FILE);
}

function settingsScript(cluster: ClusterSpec, host: HostSpec, resolver: ResolverSettings): Script {
  // A resolver takes three servers, and the last must work without the cluster.
  const servers = clusterNameservers(cluster).slice(0, 2);
  const domains = resolver.clusterSearch ? [`default.svc.${cluster.dnsDomain}`, `svc.${cluster.dnsDomain}`] : [];
  // The user's own cluster DNS may be the only server that the host has.
  const lastResort = [...resolver.lastResort, ...(cluster.dns.nameservers ?? [])];
  const questions = servers.map(
    (server) => sh`  [[ $(${apiServiceQuery(cluster, server)} 2>/dev/null) -gt 0 ]] && return`,
  );
  return sh`conf=${HOSTS_FILE} uplink=${RESOLVED_FILE} drop_in=${RESOLVED_DROP_IN}
for_pods=${PODS_RESOLV_CONF} pods_follow_uplink=${String(host.settings.kubelet.config.resolvConf === RESOLVED_FILE)}
cluster_servers=(${servers}) cluster_domain=${cluster.dnsDomain} cluster_search=(${domains})
never_upstream=(${[...new Set([...servers, ...clusterDns(cluster)])]})
given_servers=(${resolver.nameservers}) given_search=(${resolver.searchDomains}) last_resort=(${lastResort})
options=(${[`ndots:${resolver.ndots}`, `timeout:${resolver.timeoutSeconds}`, `attempts:${resolver.attempts}`]})
keep_own_servers=${String(resolver.keepsOwnServers)} stub_listener=${String(resolver.stubListener)}
cluster_answers() {
${questions}
}
pods_are_spared() { ${sparesPods(host) ? sh`grep -qsF "$for_pods" ${KUBERNETES.kubeletConfig}` : sh`true`}; }`;
}

const READING = sh`# Keelson's lines are in a block, and the host's own are commented out, so the edit can be undone exactly.
unedited() { sed -e '/^# BEGIN keelson/,/^# END keelson/d' -e 's/^#keelson# //' "$1" 2>/dev/null; }
values() { awk -v key="^($1)$" '$1 ~ key { for (i = 2; i <= NF && $i !~ /^[#;]/; i++) print $i }'; }
distinct() { printf '%s\n' "$@" | awk 'NF && !seen[$0]++'; }
except() { grep -vxF -f <(printf '%s\n' "$@"); }
uses_resolved() { [[ $(readlink -m "$conf") == "\${uplink%/*}"/* ]] || unedited "$conf" | values nameserver | grep -xF 127.0.0.53 >/dev/null; }

# Sets servers, search and other_options to what the host would use without the cluster.
read_own() { # file
  local text own=; text=$(unedited "$1")
  ! $keep_own_servers || own=$(values nameserver <<<"$text")
  # resolved lists the servers that it was given here among the host's.
  [[ $1 != "$uplink" ]] || own=$(except "\${never_upstream[@]}" <<<"$own")
  servers=($(distinct "\${given_servers[@]}" $own))
  ((\${#servers[@]})) || servers=("\${last_resort[@]}")
  search=($(distinct "\${given_search[@]}" $(values 'search|domain' <<<"$text" | except . "\${cluster_search[@]}")))
  other_options=($(values options <<<"$text"))
}

# A pod's loopback is its own, so a forwarder on the host's, such as NetworkManager's dnsmasq, would be CoreDNS itself.
reachable() { distinct "$@" | except "\${never_upstream[@]}" | grep -Ev '^(127\.|::1$)'; }
servers_for_pods() {
  reachable "\${servers[@]}" || reachable $(unedited /run/NetworkManager/no-stub-resolv.conf | values nameserver) ||
    reachable "\${last_resort[@]}" || distinct "\${servers[@]}"
}`;

const WRITING = sh`# Fails if the file holds that text already. The copy keeps the file's mode and SELinux label.
replace() { # file, text
  local file next; file=$(readlink -m "$1"); next=\${file%/*}/.\${file##*/}.keelson
  [[ ! -e $file || $(<"$file") != "$2" ]] || return 1
  mkdir -p "\${file%/*}"; [[ ! -e $file ]] || cp -a "$file" "$next"
  { printf '%s\n' "$2" >"$next" && sync "$next"; } || { rm -f "$next"; exit 1; }
  # One that is a mount cannot be renamed over.
  mv -f "$next" "$file" 2>/dev/null || { rm -f "$next"; printf '%s\n' "$2" >"$file"; } || exit 1
}
line() { (($# < 2)) || echo "$*"; }
server_lines() { local server; for server in "\${@:1:3}"; do echo "nameserver $server"; done; }

edit_file() { # the cluster's servers, if they answer
  local text before; before=$(cat "$conf" 2>/dev/null); text=$(unedited - <<<"$before")
  read_own - <<<"$before"
  if (($# + \${#given_servers[@]} + \${#given_search[@]})) || ! $keep_own_servers; then
    text=$(
      echo '# BEGIN keelson. Its service keeps this block, and takes the rest from the lines below.'
      line search \${1:+"\${cluster_search[@]}"} "\${search[@]}"
      server_lines $(distinct "$@" "\${servers[@]}")
      line options "\${options[@]}" $(distinct "\${other_options[@]}" | grep -Ev '^(ndots:|timeout:|attempts:|rotate$)')
      echo '# END keelson'
      sed -E 's/^(nameserver|search|domain|options)\s/#keelson# &/' <<<"$text"
    )
  fi
  # Another program may be in the middle of writing it.
  [[ $text == "$before" || $(cat "$conf" 2>/dev/null) != "$before" ]] || replace "$conf" "$text" || true
}

restart_resolved() { systemctl --no-block try-restart systemd-resolved.service; }

# resolved stays with the server that it moved to when cluster DNS was last silent.
has_moved_on() { # the cluster's servers
  resolvectl status 2>/dev/null | sed -n '1,/^$/s/.*Current DNS Server: //p' | except "$@" >/dev/null
}

# resolved also asks each link's servers. Its fallback servers count only while it knows no others at all.
edit_resolved() { # the cluster's servers, if they answer
  local domains global=("\${given_servers[@]}")
  read_own "$uplink"
  ! $keep_own_servers || global+=($(set +f; grep -hs --exclude="\${drop_in##*/}" '^DNS=' /etc/systemd/resolved.conf {/usr/lib,/run,/etc}/systemd/resolved.conf.d/*.conf | cut -d = -f 2-))
  ((\${#global[@]})) || { $keep_own_servers && resolvectl dns 2>/dev/null | grep -E '^Link .*: .' >/dev/null; } || global=("\${servers[@]}")
  if replace "$drop_in" "$(
    printf '%s\n' '[Resolve]' DNS= "DNS=$(distinct "$@" "\${global[@]}" | xargs)"
    domains=(\${1:+"\${cluster_search[@]}" "~$cluster_domain"} "\${given_search[@]}")
    ((\${#domains[@]} == 0)) || echo "Domains=\${domains[*]}"
    (($# == 0)) || printf '%s\n' DNSSEC=no Cache=no-negative
    # Only a link follows resolved away from its stub.
    $stub_listener || [[ ! -L $conf ]] || echo DNSStubListener=no
  )"; then
    restart_resolved
  elif (($# && SECONDS >= next_nudge)) && has_moved_on "$@"; then
    next_nudge=$((SECONDS + between_nudges)); restart_resolved
  fi
}`;

const MAIN = sh`configure() { # the cluster's servers, if they answer
  local edit=edit_file source=$conf
  if uses_resolved; then edit=edit_resolved source=$uplink; fi
  if $pods_follow_uplink; then source=$uplink; fi
  read_own "$source"
  # At boot the host may not have its own servers yet, and what pods had before is better than none.
  if ((\${#servers[@]})) || [[ ! -e $for_pods ]]; then
    replace "$for_pods" "$(line search "\${search[@]}"; server_lines $(servers_for_pods); line options "\${other_options[@]}")" || true
  fi
  "$edit" "$@"
}

case $1 in
  start)
    # Until resolved has restarted, it lists the servers that an earlier version of this script gave it.
    [[ -e $for_pods ]] && uses_resolved || configure ;;
  stop)
    if grep -qs '^# BEGIN keelson' "$conf"; then replace "$conf" "$(unedited "$conf")"; fi
    if [[ -e $drop_in ]]; then rm "$drop_in"; restart_resolved; fi ;;
  watch)
    failures=${FAILURES_TO_LEAVE} next_nudge=0 between_nudges=${SECONDS_BETWEEN_NUDGES}
    [[ ! -e $for_pods ]] || ! uses_resolved || sleep ${INTERVAL_SECONDS}
    while :; do
      if pods_are_spared && cluster_answers; then failures=0; else failures=$((failures + 1)); fi
      if [[ $failures -lt ${FAILURES_TO_LEAVE} ]]; then configure "\${cluster_servers[@]}"; else configure; fi
      sleep ${INTERVAL_SECONDS}
    done ;;
esac`;

export function resolverFiles(cluster: ClusterSpec, host: HostSpec): HostFile[] {
  const { resolver } = host.settings.system;
  if (resolver === undefined) return [];
  const path = `${cluster.binDir}/${RESOLVER}`;
  const parts = [sh`set -f`, settingsScript(cluster, host, resolver), READING, WRITING, MAIN];
  return [
    {
      path,
      mode: '0755',
      content: `#!/bin/bash\n${MANAGED_NOTICE}\n${parts.map(({ source }) => source).join('\n\n')}\n`,
    },
    unitFile(`${RESOLVER}.service`, {
      Unit: {
        Description: "Cluster DNS in the host's resolver",
        After: 'network.target systemd-resolved.service',
        Before: 'kubelet.service',
        StartLimitIntervalSec: 0,
      },
      Service: {
        ExecStartPre: command(['/bin/bash', path, 'start']),
        ExecStart: command(['/bin/bash', path, 'watch']),
        ExecStopPost: command(['/bin/bash', path, 'stop']),
        Restart: 'always',
        RestartSec: INTERVAL_SECONDS,
      },
      Install: { WantedBy: 'multi-user.target' },
    }),
  ];
}
