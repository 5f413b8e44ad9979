# shellcheck shell=bash
# Sourced by each provider's `prepare`.

# `prepare` overwrites a CLI's settings, so it must never meet a real home.
require_sealed() {
  [ "$HOME" = /home/dev ] && [ "$HOSTNAME" = devbox ] && return
  echo "prepare overwrites settings in \$HOME: run it through lab/sealed" >&2
  return 2
}

listening() { (: <"/dev/tcp/127.0.0.1/$1") 2>/dev/null; }

# serve_model MODULE PORT OUTPUT_FILE [ARG...]: start a scripted model unless it is up already.
serve_model() {
  local module=$1 port=$2 output=$3
  shift 3
  listening "$port" && return
  PYTHONPATH=/opt python3 -B -m "$module" --port "$port" "$@" </dev/null >"$output" 2>&1 &
  for _ in $(seq 300); do
    listening "$port" && return
    sleep 0.1
  done
  cat "$output" >&2
  return 1
}
