find_mongodb() {
    install_conda mongodb mongod mongodb=8.0
}

start_mongodb() {
    local -ri port=$(free_port)
    mkdir "$run/mongodb"
    # Each test's database has some thirty files.
    ulimit -n "$(ulimit -Hn)" 2>/dev/null || true
    # A test that ends with a transaction open holds up the rebuilds of others, until the server ends that.
    serve mongodb "$conda/mongodb/bin/mongod" --dbpath "$run/mongodb" --bind_ip 127.0.0.1 --port "$port" \
        --nounixsocket --replSet test --quiet --slowms 10000 --setParameter minSnapshotHistoryWindowInSeconds=30 \
        --setParameter transactionLifetimeLimitSeconds="$([ -n "${THOROUGH:-}" ] && echo 60 || echo 20)"
    until_logged mongodb "Waiting for connections"

    # The package has no shell. This is {replSetInitiate: 1, $db: "admin"} as an OP_MSG.
    exec 3<>"/dev/tcp/127.0.0.1/$port"
    printf '>\0\0\0\1\0\0\0\0\0\0\0\335\7\0\0\0\0\0\0\0' >&3
    printf ')\0\0\0\20replSetInitiate\0\1\0\0\0\2$db\0\6\0\0\0admin\0\0' >&3
    until_logged mongodb "Transition to primary complete"
    exec 3>&-
    export MONGODB_URL="mongodb://127.0.0.1:$port/test?directConnection=true"
}
