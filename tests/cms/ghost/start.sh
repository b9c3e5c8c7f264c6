#!/usr/bin/env bash
# Serve a real Ghost 6 (SQLite) on 127.0.0.1, seeded with a magazine from ../magazine.py.
#
#     start.sh WORK_DIR PORT MAGAZINE_JSON
#
# Needs on the PATH: Node 22 with its headers and npm; python3, make and g++ to compile better-sqlite3.
#
# Installs and seeds once; remove WORK_DIR/tokens.json to seed again. While it serves, WORK_DIR/ready.json holds
# {"url", "readToken", "adminToken"}. readToken is a Content API key: URL/ghost/api/content/posts/?key=TOKEN.
# adminToken is an Admin API key, "id:secret": send a JWT signed with it as "Authorization: Ghost JWT".
set -euo pipefail
[ $# = 3 ] || { echo "usage: $0 WORK_DIR PORT MAGAZINE_JSON" >&2; exit 2; }
here=$(dirname "$(realpath "$0")") port=$2 magazine=$(realpath -e "$3") version=6.65.0
mkdir -p "$1" && cd "$1"
export npm_config_update_notifier=false
export npm_config_nodedir=${npm_config_nodedir:-$(node -p 'path.resolve(process.execPath, "../..")')}
installed=installed-$version-node-$(node -p process.versions.modules)
rm -f ready.json
trap 'rm -f ready.json; for job in $(jobs -p); do kill -- -$job 2>/dev/null || true; done; wait' EXIT
trap 'exit 143' TERM INT HUP
run() { setsid "$@" & wait $!; } # In a process group of its own, which the trap ends whole.

if [ ! -f $installed ]; then
    rm -rf package
    tar -xzf "$(npm pack --silent ghost@$version)"
    pnpm=$(node -p 'require("./package/package.json").packageManager.split("+")[0]')
    run env -C package npx --yes "$pnpm" install --prod --frozen-lockfile --ignore-scripts >install.log
    # Without optimisation it compiles in under a minute. re2 stays unbuilt: only link previews need it.
    run env -C package/node_modules/better-sqlite3 CFLAGS=-O0 CXXFLAGS=-O0 npm run build-release >>install.log 2>&1 ||
        { tail install.log >&2; exit 1; }
    touch $installed
fi

if [ ! -f tokens.json ]; then
    rm -rf content
    cp -r package/content content
fi
cat >package/config.production.json <<JSON
{
  "url": "http://127.0.0.1:$port",
  "server": {"host": "127.0.0.1", "port": $port, "shutdownTimeout": 1000},
  "database": {"client": "better-sqlite3", "connection": {"filename": "$PWD/content/data/ghost.db"}},
  "paths": {"contentPath": "$PWD/content"},
  "logging": {"transports": ["stdout"], "level": "warn"},
  "mail": {"transport": "stub", "from": "magazine@example.com"},
  "security": {"staffDeviceVerification": false, "allowWebhookInternalIPs": true},
  "privacy": {"useTinfoil": true},
  "explore": {"update_url": "", "testimonials_url": ""},
  "machinePayments": {"x402": {"enabled": false}}
}
JSON
run env -C package NODE_ENV=production node "$here/serve.cjs" "$magazine"
