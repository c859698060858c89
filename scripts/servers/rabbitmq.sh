find_rabbitmq() {
    install_conda rabbitmq rabbitmq-server rabbitmq-server=4
}

start_rabbitmq() {
    local -r port=$(free_port) names=$(free_port) home=$run/rabbitmq
    mkdir "$home"
    echo "listeners.tcp.1 = 127.0.0.1:$port" >"$home/rabbitmq.conf"
    # Erlang would start a name server of its own, which outlives it.
    serve epmd "$conda/rabbitmq/bin/epmd" -address 127.0.0.1 -port "$names"
    serve rabbitmq env HOME="$home" PATH="$conda/rabbitmq/bin:$PATH" ERL_EPMD_PORT="$names" \
        RABBITMQ_NODENAME=test@localhost RABBITMQ_DIST_PORT="$(free_port)" RABBITMQ_CONFIG_FILE="$home/rabbitmq.conf" \
        RABBITMQ_MNESIA_BASE="$home" RABBITMQ_LOG_BASE="$home" RABBITMQ_LOGS=- RABBITMQ_ALLOW_INPUT=yes \
        RABBITMQ_ENABLED_PLUGINS_FILE="$home/plugins" \
        RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS="-noinput -kernel inet_dist_use_interface {127,0,0,1}" rabbitmq-server
    until_logged rabbitmq "startup complete"
    export AMQP_URL=amqp://guest:guest@127.0.0.1:$port
}
