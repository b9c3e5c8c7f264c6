#!/usr/bin/env bash
# Runs Strapi 5 on 127.0.0.1 with SQLite. See ../driver.py for what it does with its arguments.
#
#     start.sh WORK_DIR PORT MAGAZINE_JSON
#
# Needs Node 22 with its headers, and python3, make and g++ to compile SQLite.
set -euo pipefail
here=$(dirname "$(realpath "$0")") magazine=$(realpath -e "$3") version=5.61.0
cd "$1"

installed=installed-$version-abi$(node -p process.versions.modules)
if [ ! -f "$installed" ]; then
  echo '{"name": "magazine", "version": "1.0.0", "private": true}' >package.json
  npm install --ignore-scripts --save-exact --no-audit --no-fund --no-update-notifier --loglevel=error \
    @strapi/strapi@$version better-sqlite3@12.11.1 \
    react@18.3.1 react-dom@18.3.1 react-router-dom@6.30.6 styled-components@6.7.0
  # Against the headers that come with Node, so that nothing is downloaded.
  npm_config_nodedir=$(node -p 'path.resolve(process.execPath, "../..")') npm_config_build_from_source=true \
    CFLAGS=-O1 CXXFLAGS=-O1 npm rebuild --no-update-notifier better-sqlite3
  touch "$installed"
fi

[ -f tokens.json ] || rm -rf data.db* extended src public
[ -f secret ] || node -p 'crypto.randomBytes(32).toString("hex")' >secret
cp "$here"/*.js .
SECRET=$(cat secret)
export SECRET PORT=$2 NODE_ENV=production STRAPI_TELEMETRY_DISABLED=true STRAPI_DISABLE_LICENSE_PING=true
exec node server.js "$magazine"
