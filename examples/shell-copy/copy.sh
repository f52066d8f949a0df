#!/bin/sh
# Copies the next 100 lines of a growing CSV file. Run it under "clickhouse-lock run orders-copy --state".
set -eu
copied=$(cat "$CLICKHOUSE_LOCK_STATE_FILE")
first=$((${copied:-0} + 1))
last=$((first + 99))

# Only whole windows: after a crash the same lines get the same id, and the load skips them.
[ "$(wc -l <"$1")" -ge $last ] || exit 0
sed -n "$first,${last}p" "$1" | clickhouse-lock load orders - --id "lines-$first-$last" --format CSV
echo $last >"$CLICKHOUSE_LOCK_STATE_FILE"
