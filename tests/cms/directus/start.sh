#!/usr/bin/env bash
# Run Directus on 127.0.0.1 with SQLite, its MCP server on, and the magazine as content.
#
#     start.sh WORK_DIR PORT MAGAZINE_JSON
#
# Needs Node 22 on the PATH (isolated-vm does not compile on 26), and python3, make and g++ to compile two native modules. Installs into WORK_DIR and seeds
# it on the first run, writes WORK_DIR/ready.json once it is serving, and stays in the foreground.
# To seed again, delete WORK_DIR/tokens.json.
#
# This is the last 11.x: the free licence of 12.x requires telemetry, and ignores TELEMETRY=false.
set -euo pipefail
[ $# -eq 3 ] || { echo "usage: $0 WORK_DIR PORT MAGAZINE_JSON" >&2; exit 2; }
here=$(dirname "$(realpath "$0")")
magazine=$(realpath "$3")
mkdir -p "$1" && cd "$1"
rm -f ready.json

if [ ! -f installed ]; then
    # Compile against the headers that come with Node, if it has them, instead of downloading any.
    prefix=$(node -p 'path.resolve(process.execPath, "../..")')
    if [ -f "$prefix/include/node/node.h" ]; then
        export npm_config_nodedir=$prefix npm_config_build_from_source=true
        # Some builds of Node, such as conda's, keep libuv apart.
        export CXXFLAGS="${CXXFLAGS:-} -idirafter $prefix/include" LDFLAGS="${LDFLAGS:-} -L$prefix/lib"
    fi
    # The node-gyp that sqlite3 asks for is too old for Python 3.12.
    echo '{"private": true, "dependencies": {"directus": "11.17.4"}, "overrides": {"node-gyp": "^11"}}' > package.json
    npm install --ignore-scripts --no-audit --no-fund --no-update-notifier --loglevel=error
    npm rebuild --no-update-notifier sqlite3 isolated-vm
    touch installed
fi

[ -f secret ] || node -p 'crypto.randomBytes(32).toString("hex")' > secret
SECRET=$(cat secret)
export SECRET HOST=127.0.0.1 PORT=$2 PUBLIC_URL=http://127.0.0.1:$2 NODE_ENV=production LOG_LEVEL=warn
export DB_CLIENT=sqlite3 DB_FILENAME=$PWD/data.db SERVE_APP=false
export TELEMETRY=false PROJECT_OWNER_ENABLED=false AI_ENABLED=false
export IMPORT_IP_DENY_LIST=169.254.169.254 # The default also keeps a flow from calling a gateway on this machine.
export ADMIN_EMAIL=admin@example.com ADMIN_PASSWORD=$SECRET ADMIN_TOKEN=$SECRET
mkdir -p uploads extensions

cli=node_modules/@directus/api/dist/cli/run.js # The `directus` command is this, after a check for updates.
if [ ! -f tokens.json ]; then
    rm -rf data.db* uploads/*
    if [ ! -f empty.db ]; then
        node "$cli" bootstrap
        mv data.db empty.db
    fi
    cp empty.db data.db
fi
node "$here/seed.mjs" "$magazine" $$ &
exec node "$cli" start
