# shellcheck shell=bash
# What the `prepare` scripts of pi and its forks share.
# shellcheck source=lab/kit/serve.sh
. /opt/lab/kit/serve.sh

# prepare_agent MODELS_FILE: offer the scripted model as lab/scripted, and enter ~/shop.
prepare_agent() {
  require_sealed || return
  mkdir -p "$(dirname "$1")" ~/shop
  cat >"$1" <<'JSON'
{"providers": {"lab": {
  "baseUrl": "http://127.0.0.1:8766/v1", "api": "openai-completions", "apiKey": "not-a-key",
  "models": [{"id": "scripted", "name": "scripted", "contextWindow": 200000, "maxTokens": 4096}]
}}}
JSON
  serve_model /opt/lab/pi/model.json 8766 || return
  cd ~/shop || return
}
