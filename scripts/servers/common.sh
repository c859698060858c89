# What the recipes share. Each has `find_NAME`, which may install, and `start_NAME`.

install_package() {
    local sudo=
    command -v apt-get >/dev/null || return 1
    [ "$(id -u)" = 0 ] || sudo=sudo
    [ -z "$sudo" ] || [ -t 0 ] || sudo="sudo -n"
    echo "Installing $*" >&2
    $sudo apt-get update -qq >&2 &&
        $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@" >&2
}

# Where conda-forge's packages go. Root's own home is closed to the user that PostgreSQL runs as.
if [ "$(id -u)" = 0 ]; then
    readonly conda=/var/cache/modulith-servers
else
    readonly conda=${XDG_CACHE_HOME:-$HOME/.cache}/modulith-servers
fi

# install_conda NAME PROGRAM PACKAGE
install_conda() {
    [ ! -x "$conda/$1/bin/$2" ] || return 0
    command -v micromamba >/dev/null || return 1
    echo "Installing $3" >&2
    micromamba create --yes --quiet --prefix "$conda/$1" --channel conda-forge "$3" >&2
}

# Below the ports that the kernel gives to outgoing connections, so none can take it meanwhile.
free_port() {
    local -i port
    while port=$((10000 + RANDOM % 20000)); do
        (exec 3<>"/dev/tcp/127.0.0.1/$port") 2>/dev/null || break
    done
    echo "$port"
}

# serve NAME COMMAND...: runs it in the background, with a log of its name.
serve() {
    "${@:2}" >"$run/$1.log" 2>&1 &
    pids+=($!)
}

# until_logged NAME PATTERN: waits for the server that was started last.
until_logged() {
    local -ri deadline=$((SECONDS + 120))
    until grep -qs "$2" "$run/$1.log"; do
        if ! kill -0 "${pids[${#pids[@]} - 1]}" 2>/dev/null || [ $SECONDS -gt $deadline ]; then
            tail -n 30 "$run/$1.log" >&2
            echo "$1 did not start." >&2
            exit 1
        fi
        sleep 0.1
    done
}

is_durable() {
    [ "${DURABLE:-yes}" != no ]
}

find_chromium() {
    command -v chromedriver >/dev/null || install_package chromium-driver fonts-inter
}

start_chromium() {
    :
}
