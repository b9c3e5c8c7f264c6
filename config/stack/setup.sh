#!/bin/sh
# Runs as the database's owner before the gateways start. A second run keeps the endpoints and tokens that are there.
set -eu
demo=$(dirname "$0")/..

vitrine migrate --grant gateway
vitrine import "$demo/shop.ndjson" --dataset shop
vitrine endpoint apply --new-only --author setup "$demo"/endpoints/*.yaml

tokens=$(vitrine token list)
for role in agent admin; do
  if ! echo "$tokens" | grep -q "^$role "; then
    secret=$(vitrine token create "$role" --role "$role" --endpoint '*')
    echo "The $role token, shown only this once: $secret"
  fi
done
