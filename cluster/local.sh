#!/usr/bin/env bash
# Start or stop a one-node Ray cluster on loopback, for `ray job submit`.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
state=${XDG_STATE_HOME:-$HOME/.local/state}/rumorray/cluster
address_file=${RAY_TMPDIR:-${TMPDIR:-/tmp}}/ray/ray_current_cluster
port=${RUMORRAY_RAY_PORT:-6379}
dashboard_port=${RUMORRAY_DASHBOARD_PORT:-8265}
# `ray job submit` swaps a literal 127.0.0.1 for the machine's own address, where nothing listens.
# It leaves this spelling of the same address alone.
address="[::ffff:127.0.0.1]:$port"

# The head's process id, if that process still is the head.
head() {
  local pid
  pid=$(cat "$state/pid" 2>/dev/null) || return 1
  ps -ww -o args= -p "$pid" | grep -q 'ray start --head --block' && echo "$pid"
}

up() {
  if head >/dev/null; then
    echo "The cluster is already up."
    return
  fi
  [ -d "$root/.venv/bin" ] && export PATH=$root/.venv/bin:$PATH
  command -v ray >/dev/null || { echo "Ray is not installed. Run \`make install\`." >&2; exit 2; }

  # The same silence as rumorray/engine/cluster.py, which says why each part is needed.
  export RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0 RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=
  export RAY_AUTH_MODE=token RAY_worker_niceness=0
  GLOO_SOCKET_IFNAME=$([ "$(uname)" = Darwin ] && echo lo0 || echo lo)
  export GLOO_SOCKET_IFNAME
  unset RAY_ADDRESS
  mkdir -p "$state/home"
  echo '{}' >"$state/home/ray_bootstrap_config.yaml"

  # The token stays in the real home, where `ray job submit` looks; so do the jobs' caches.
  ray get-auth-token --generate >/dev/null 2>&1
  [ -n "${RAY_AUTH_TOKEN:-}" ] || export RAY_AUTH_TOKEN_PATH=${RAY_AUTH_TOKEN_PATH:-$HOME/.ray/auth_token}
  export XDG_CACHE_HOME=${XDG_CACHE_HOME:-$HOME/.cache} XDG_DATA_HOME=${XDG_DATA_HOME:-$HOME/.local/share}

  # The job agent takes a free port, as any other Ray on the machine holds its default one.
  # Jobs run in the folder that the head started in. `set -m` gives it a process group of its own.
  cd "$root"
  local cpus
  cpus=$(getconf _NPROCESSORS_ONLN)
  : >"$state/head.log"
  set -m
  HOME=$state/home nohup ray start --head --block --disable-usage-stats \
    --num-cpus="$((cpus < 2 ? 2 : cpus))" --port="$port" \
    --dashboard-host=127.0.0.1 --dashboard-port="$dashboard_port" --dashboard-agent-listen-port=0 \
    </dev/null >"$state/head.log" 2>&1 &
  set +m
  echo $! >"$state/pid"

  local waited=0
  until grep -q 'will now block' "$state/head.log"; do
    sleep 0.5
    if ! head >/dev/null || [ $((waited += 1)) -gt 240 ]; then
      tail -n 15 "$state/head.log" >&2
      down >/dev/null
      echo "Ray did not start. If its ports are taken, set RUMORRAY_RAY_PORT and RUMORRAY_DASHBOARD_PORT." >&2
      exit 1
    fi
  done
  printf %s "$address" >"$address_file"
  echo "The cluster is up, with its dashboard at http://127.0.0.1:$dashboard_port. Try:"
  echo "  ray job submit -- python jobs/train_idmo.py"
}

# Not `ray stop`, which ends every Ray on the machine.
down() {
  local pid
  if pid=$(head); then
    kill "$pid"
    for _ in $(seq 60); do kill -0 -- "-$pid" 2>/dev/null && sleep 0.5 || break; done
    kill -9 -- "-$pid" 2>/dev/null || true
    echo "The cluster is down."
  else
    echo "No cluster of this script's is up."
  fi
  [ "$(cat "$address_file" 2>/dev/null)" != "$address" ] || rm "$address_file"
  rm -f "$state/pid"
}

case ${1:-} in
  up | down) "$1" ;;
  *) echo "Usage: $0 up|down" >&2; exit 2 ;;
esac
