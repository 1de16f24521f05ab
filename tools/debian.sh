# Debian packages of another suite or architecture, unpacked into a folder and never installed. A part of lib.sh.
# shellcheck shell=bash

cache=$(realpath -m "${XH_DRIVERS_CACHE:-$root/build/drivers}")

# private_apt ARGUMENT...: apt-get with the sources in ./sources and its state here, leaving apt's own settings alone.
private_apt() {
    mkdir -p lists/partial
    apt-get -qq -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$PWD/sources" \
        -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD" -o "APT::Sandbox::User=$(id -un)" "$@"
}

# Empty until apt has fetched its lists, and on other distributions.
debian_mirror() {
    # shellcheck disable=SC2016 # the field is apt's
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}

# debian_apt SUITE ARCHITECTURE ARGUMENT...: apt-get for a system on which nothing is installed.
debian_apt() (
    local suite=$1 architecture=$2 mirror
    shift 2
    local options=(-o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture"
        -o Dir::State::status=/dev/null -o Acquire::Languages=none)
    [[ -n $(debian_mirror) ]] || as_root apt-get update -qq >&2 || true
    mirror=$(debian_mirror)
    [[ -n $mirror ]] || die "packages of Debian $suite are needed, and apt has no list of a Debian mirror"
    mkdir -p "$cache/apt/$suite-$architecture/"{sources,archives/partial}
    cd "$cache/apt/$suite-$architecture" || exit
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" \
        >sources/debian.list
    private_apt "${options[@]}" update --error-on=any
    private_apt "${options[@]}" "$@"
)

# unpack_from_testing PACKAGE FOLDER: one package, without those that it depends on.
unpack_from_testing() {
    local package=$1 folder=$2 downloads=$cache/apt/testing-amd64
    say "unpacking $package from Debian testing into $folder"
    debian_apt testing amd64 download "$package"
    mkdir -p "$folder"
    dpkg-deb --extract "$downloads/$package"_*.deb "$folder"
    rm "$downloads/$package"_*.deb
}

# unpack_debian NAME SUITE ARCHITECTURE PACKAGE...: the packages and all that they depend on, in $cache/NAME.
# It is done again only when the request changes. Delete the folder to get newer packages.
unpack_debian() (
    local folder=$cache/$1 suite=$2 architecture=$3 request=$* name
    local archives=$cache/apt/$suite-$architecture/archives
    shift 3
    mkdir -p "$cache"
    exec 9>"$cache/lock"
    flock 9
    [[ $(cat "$folder/.request" 2>/dev/null) != "$request" ]] || return 0
    say "unpacking from Debian $suite ($architecture) into $folder: $*"
    rm -rf "$folder" "$archives"
    debian_apt "$suite" "$architecture" --yes --no-install-recommends --download-only install "$@"
    for name in bin sbin lib lib64; do
        mkdir -p "$folder/usr/$name"
        ln -s "usr/$name" "$folder/$name"
    done
    # shellcheck disable=SC2016 # the inner shell expands them
    printf '%s\0' "$archives"/*.deb | xargs -0 -n 1 -P "$(nproc)" bash -o pipefail -c \
        'dpkg-deb --fsys-tarfile "$1" | tar -xC "$0" --keep-directory-symlink --exclude=./usr/share/{doc,man,locale}' \
        "$folder"
    rm -rf "$archives"
    echo "$request" >"$folder/.request"
)

# enter_debian NAME COMMAND...: runs a command in $cache/NAME, where the project and the current folder keep their
# paths. The mounts are the command's own and end with it.
enter_debian() {
    local folder=$cache/$1 user=()
    shift
    [[ $EUID -eq 0 ]] || user=(--map-root-user)
    # shellcheck disable=SC2016 # the inner shell expands them
    unshare "${user[@]}" --mount bash -ec '
        for path in /proc /dev /sys /tmp "$1" "$2"; do
            mkdir -p "$0$path"
            mount --rbind "$path" "$0$path"
        done
        shift 2
        exec unshare --root "$0" --wd "$PWD" /usr/bin/env PATH=/usr/bin LC_ALL=C XDG_RUNTIME_DIR=/tmp "$@"
    ' "$folder" "$root" "$PWD" "$@"
}
