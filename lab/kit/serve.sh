# shellcheck shell=bash
# Sourced by each provider's `prepare`.

# `prepare` overwrites a CLI's settings, so it must never run in a real home.
require_sealed() {
  [ "$HOME" = /home/dev ] && [ "$HOSTNAME" = devbox ] && return
  echo "prepare overwrites settings in \$HOME: run it through lab/sealed" >&2
  return 2
}

listening() { (: <"/dev/tcp/127.0.0.1/$1") 2>/dev/null; }

# serve_model SETTINGS PORT: start the scripted model, unless it is already listening.
serve_model() {
  local settings=$1 port=$2 errors=~/lab/model-$2.err model
  listening "$port" && return
  if [ ! -x /opt/scripted-model ]; then
    echo "the scripted model is not built: run lab/build-model" >&2
    return 1
  fi
  mkdir -p ~/lab
  /opt/scripted-model "$port" "$settings" ~/lab/script.json ~/lab/model.log \
    </dev/null >/dev/null 2>"$errors" &
  model=$!
  until listening "$port"; do
    if ! kill -0 "$model" 2>/dev/null; then
      cat "$errors" >&2
      return 1
    fi
    sleep 0.05
  done
}
