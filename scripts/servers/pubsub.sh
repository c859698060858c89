find_emulator() {
    local sdk
    for sdk in "${CLOUDSDK_ROOT_DIR:-}" "$(dirname "$(readlink -f "$(command -v gcloud || echo /)")")/.." \
        /usr/lib/google-cloud-sdk "$HOME/google-cloud-sdk"; do
        if [ -x "$sdk/platform/pubsub-emulator/bin/cloud-pubsub-emulator" ]; then
            echo "$sdk/platform/pubsub-emulator/bin/cloud-pubsub-emulator"
            return
        fi
    done
    return 1
}

install_emulator() {
    install_package google-cloud-cli-pubsub-emulator ||
        { command -v gcloud >/dev/null && gcloud components install --quiet pubsub-emulator >&2; }
}

find_pubsub() {
    { find_emulator >/dev/null || { install_emulator && find_emulator >/dev/null; }; } &&
        { java -version 2>/dev/null || install_package default-jre-headless; }
}

start_pubsub() {
    local -ri port=$(free_port)
    serve pubsub "$(find_emulator)" --host=127.0.0.1 --port="$port"
    until_logged pubsub "Server started"
    export PUBSUB_EMULATOR_HOST=127.0.0.1:$port
}
