#!/usr/bin/env bash
# Serve a real WordPress on 127.0.0.1, seeded with a magazine from ../magazine.py.
#
#     start.sh WORK_DIR PORT MAGAZINE_JSON
#
# Needs: apt-get install --no-install-recommends wordpress wordpress-theme-twentytwentythree php-cli php-mysql mariadb-server
#
# Installs and seeds once; remove WORK_DIR/tokens.json to start over. While it serves, WORK_DIR/ready.json holds
# {"url", "readToken", "editorToken", "adminToken"}. A token is "user:application-password".
# readToken is a subscriber's, who reads what the public reads: WordPress has no read-only role that sees drafts.
set -euo pipefail
[ $# = 3 ] || { echo "usage: $0 WORK_DIR PORT MAGAZINE_JSON" >&2; exit 2; }
here=$(dirname "$(realpath "$0")") port=$2 magazine=$(realpath -e "$3")
mkdir -p "$1" && cd "$1"
export PATH=$PATH:/usr/sbin SITE_URL=http://127.0.0.1:$port
rm -f ready.json
trap 'rm -f ready.json; kill $(jobs -p) 2>/dev/null || true; wait' EXIT
trap 'exit 143' TERM INT HUP

# Retry a command until it succeeds, for as long as the last server started is alive.
await() {
    for _ in $(seq 300); do
        "$@" >/dev/null 2>&1 && return
        kill -0 $! 2>/dev/null || break
        sleep 0.2
    done
    echo "a server did not start: see $PWD/*.log" >&2
    exit 1
}

if [ ! -f tokens.json ]; then
    rm -rf site mariadb
    cp -rL /usr/share/wordpress site
    mariadb-install-db --no-defaults --datadir="$PWD/mariadb" --auth-root-authentication-method=normal \
        --skip-test-db --innodb-log-file-size=16M >mariadb.log 2>&1
fi
cp "$here/wp-config.php" site/
install -D "$here/model.php" site/wp-content/mu-plugins/model.php

mariadbd --no-defaults --user="$(id -un)" --datadir="$PWD/mariadb" --socket="$PWD/mariadb/socket" --skip-networking \
    --innodb-log-file-size=16M --innodb-flush-log-at-trx-commit=2 >>mariadb.log 2>&1 &
await mariadb --no-defaults --socket="$PWD/mariadb/socket" --user=root -e 'CREATE DATABASE IF NOT EXISTS wordpress'

if [ ! -f tokens.json ]; then
    php "$here/seed.php" "$magazine" &
    wait $!
fi

PHP_CLI_SERVER_WORKERS=3 php -d opcache.enable_cli=1 -S "127.0.0.1:$port" -t site >php.log 2>&1 &
await grep -q ') started' php.log
php -r 'echo json_encode(["url" => getenv("SITE_URL")] + json_decode(file_get_contents("tokens.json"), true),
    JSON_UNESCAPED_SLASHES);' >ready.tmp
mv ready.tmp ready.json
echo "WordPress is serving at $SITE_URL"
wait -n
