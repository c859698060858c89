# serve_mysql NAME PORT COMMAND...
serve_mysql() {
    serve "$1" "${@:3}" --datadir="$run/$1" --user="$(id -un)" --bind-address=127.0.0.1 --port="$2" \
        --socket="$run/$1.sock" --max-connections=400 --performance-schema=ON --skip-log-bin \
        --innodb-buffer-pool-size=1G --innodb-flush-log-at-trx-commit="$(is_durable && echo 1 || echo 2)"
    until_logged "$1" "port: $2"
}

find_mysql() {
    install_conda mysql mysqld mysql-server=8.4
}

start_mysql() {
    local -r port=$(free_port) server=$conda/mysql/bin/mysqld
    "$server" --no-defaults --initialize-insecure --datadir="$run/mysql" --user="$(id -un)" 2>"$run/mysql.log"
    serve_mysql mysql "$port" "$server" --no-defaults --mysqlx=OFF --tls-version= --innodb-redo-log-capacity=1G
    export MYSQL_URL=mysql://root@127.0.0.1:$port/mysql
}

find_mariadb() {
    PATH=$PATH:/usr/sbin command -v mariadbd >/dev/null || install_package mariadb-server-core mariadb-client-core
}

start_mariadb() {
    local -ri port=$(free_port)
    mariadb-install-db --no-defaults --datadir="$run/mariadb" --auth-root-authentication-method=normal \
        --skip-test-db --force >"$run/mariadb.log" 2>&1
    serve_mysql mariadb "$port" env PATH="$PATH:/usr/sbin" mariadbd --no-defaults
    export MARIADB_URL=mysql://root@127.0.0.1:$port/mysql
}
