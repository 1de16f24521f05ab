# What the scripts in tools/ share. Source it; it sets `root` to the top of the repository.
# shellcheck shell=bash

root="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)"
source "$root/tools/debian.sh"

# Progress goes to stderr, so that a program's own output can be piped.
say() {
    echo "crossheap: $*" >&2
}

die() {
    say "$@"
    exit 1
}

as_root() {
    if [[ $EUID -eq 0 ]]; then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        die "sudo is missing; as root, run: $*"
    fi
}

# install_packages PACKAGE...: installs those that are missing. Does nothing on a system without apt.
install_packages() {
    command -v apt-get >/dev/null || return 0
    local package missing=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
    done
    [[ ${#missing[@]} -gt 0 ]] || return 0
    say "installing with apt: ${missing[*]}"
    as_root apt-get update -qq >&2 || say "some package lists could not be updated; trying with the others"
    quietly as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# The headers, vkd3d and lavapipe: all that the library and the examples need, but for the tools.
build_libraries=(libc6-dev libvulkan-dev libvulkan-volk-dev directx-headers-dev libvkd3d-dev libstb-dev
    mesa-vulkan-drivers)
build_tools=(gcc cmake ninja-build)
test_libraries=(libcmocka-dev vulkan-validationlayers libegl-dev libgl-dev libegl-mesa0 libgl1-mesa-dri libopengl-dev
    libwayland-dev libx11-dev libxcb1-dev)
test_tools=(g++ git pkgconf python3)
vma_package=libvulkan-memory-allocator-dev

apt_has() {
    [[ $(apt-cache show "$1" 2>/dev/null) == *Version:* ]]
}

install_build_packages() {
    install_packages "${build_tools[@]}" "${build_libraries[@]}"
}

# Debian 12 does not package VMA, so there its header comes from Debian testing, into build/vma.
install_vma() {
    local folder
    for folder in /usr/include{,/vma} "$root"/build/vma/{usr/include,include/vma}; do
        [[ ! -f $folder/vk_mem_alloc.h ]] || return 0
    done
    command -v apt-get >/dev/null || return 0
    if apt_has "$vma_package"; then
        install_packages "$vma_package"
    else
        unpack_from_testing "$vma_package" "$root/build/vma"
    fi
}

install_test_packages() {
    install_build_packages
    install_packages "${test_tools[@]}" "${test_libraries[@]}"
    install_vma
    # Chromium opens the viewer, and its SwiftShader is the tests' second adapter.
    command -v chromedriver >/dev/null || install_packages chromium-driver
    if apt_has chromium-common; then
        install_packages chromium-common
    fi
}

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        echo "$output" >&2
        return 1
    }
}

# build_target FOLDER TARGET [CMAKE_OPTION...]: builds a target with the `linux` preset, in build/FOLDER.
build_target() {
    local folder="$root/build/$1" target=$2
    shift 2
    say "building $target in $folder"
    quietly cmake -S "$root" --preset linux -B "$folder" "$@"
    quietly cmake --build "$folder" --target "$target"
}

# Unpacks the distribution's source of cmocka in the current folder.
fetch_cmocka_source() {
    mkdir -p sources
    local file
    for file in /etc/apt/sources.list /etc/apt/sources.list.d/*.{list,sources}; do
        [[ -f $file ]] || continue
        sed -E '/^deb-src /d; s/^deb /deb-src /; s/^Types:.*/Types: deb-src/' "$file" >"sources/${file##*/}"
    done
    private_apt update || say "some source lists could not be read; trying with the others"
    private_apt source --download-only cmocka
    tar -xf cmocka_*.orig.tar.?z --strip-components=1
}

build_cmocka_for_mingw() (
    local deps=$1 work
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    cd "$work" || exit
    say "cross-building cmocka from the distribution's source package into $deps"
    fetch_cmocka_source
    quietly cmake -S . -B out -G Ninja --toolchain "$root/cmake/mingw.cmake" -DCMAKE_BUILD_TYPE=Release \
        -DWITH_STATIC_LIB=ON -DBUILD_SHARED_LIBS=OFF -DWITH_EXAMPLES=OFF
    quietly cmake --build out
    cp include/cmocka.h "$deps/include/"
    cp "$(find out/src -name 'libcmocka*.a' ! -name '*.dll.a' -print -quit)" "$deps/lib/libcmocka.a"
)

prepare_mingw() {
    # Without the preloader a program sometimes fails to start, as Linux puts its heap at an address that Wine needs.
    install_packages gcc-mingw-w64-x86-64 g++-mingw-w64-x86-64 wine wine64 wine64-preloader xvfb xauth xz-utils
    local deps="$root/build/mingw-deps"
    mkdir -p "$deps/include" "$deps/lib"
    [[ -f $deps/lib/libcmocka.a ]] || build_cmocka_for_mingw "$deps"
}
