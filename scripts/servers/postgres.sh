find_postgres() {
    "$scripts/postgres" find >/dev/null || install_package postgresql
}

start_postgres() {
    local -ri port=$(free_port)
    "$scripts/postgres" start "$run/postgres" "$port"
    export DATABASE_URL=postgres://postgres@127.0.0.1:$port/postgres
}

find_postgres18() {
    install_conda postgres18 initdb postgresql=18
}

start_postgres18() {
    local -ri port=$(free_port)
    export POSTGRES18_BIN=$conda/postgres18/bin POSTGRES18_URL=postgres://postgres@127.0.0.1:$port/postgres
    POSTGRES_BIN=$POSTGRES18_BIN "$scripts/postgres" start "$run/postgres18" "$port"
}

find_pgbouncer() {
    [ -n "${DATABASE_URL:-}" ] && { PATH=$PATH:/usr/sbin command -v pgbouncer >/dev/null || install_package pgbouncer; }
}

# It gives each transaction another server than the last. Before version 1.21 it keeps no prepared
# statements, so clients must not cache theirs.
start_pgbouncer() {
    local -r port=$(free_port) server=${DATABASE_URL##*:}
    local -a user=()
    [ "$(id -u)" != 0 ] || user=(--user nobody)
    cat >"$run/pgbouncer.ini" <<INI
[databases]
* = host=127.0.0.1 port=${server%/*} user=postgres

[pgbouncer]
listen_addr = 127.0.0.1
listen_port = $port
unix_socket_dir =
auth_type = any
pool_mode = transaction
server_round_robin = 1
ignore_startup_parameters = extra_float_digits
default_pool_size = 100
max_client_conn = 500
server_idle_timeout = 1
log_connections = 0
log_disconnections = 0
INI
    serve pgbouncer env PATH="$PATH:/usr/sbin" pgbouncer ${user[@]+"${user[@]}"} "$run/pgbouncer.ini"
    until_logged pgbouncer "process up"
    export PGBOUNCER_URL="postgres://postgres@127.0.0.1:$port/postgres?statement-cache-capacity=0"
}
