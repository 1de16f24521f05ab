# `tools/test-drivers dma-buf`: boots Debian testing's kernel in qemu, with no network and no need for root or KVM, and
# runs the dma-buf tests in it. A part of test-drivers.
# shellcheck shell=bash disable=SC2154 # lib.sh sets root and cache

guest_packages=(linux-image-amd64 tiny-initramfs busybox-static bash coreutils libcmocka0 libvkd3d1 mesa-vulkan-drivers
    vulkan-validationlayers libegl1 libopengl0 gstreamer1.0-plugins-base)

# The guest's first program. It mounts the unpacked packages and the programs, both read-only, and runs the programs.
guest_init() {
    cat <<'INIT'
#!/busybox sh
/busybox mkdir /bin /debian
/busybox --install -s /bin
for module in /modules/*; do insmod "$module"; done
options=trans=virtio,version=9p2000.L,msize=512000,ro,cache=loose
mount -t 9p -o $options debian /debian
mount -t proc proc /debian/proc
mount -t sysfs sys /debian/sys
mount -t devtmpfs dev /debian/dev
mount -t tmpfs tmp /debian/tmp
mkdir /debian/dev/shm /debian/tmp/programs /debian/tmp/plugins
mount -t 9p -o $options programs /debian/tmp/programs
for plugin in app videoconvertscale coreelements; do
    ln -s /usr/lib/x86_64-linux-gnu/gstreamer-1.0/libgst$plugin.so /debian/tmp/plugins
done
export HOME=/tmp XDG_RUNTIME_DIR=/tmp GST_PLUGIN_SYSTEM_PATH=/tmp/plugins GST_REGISTRY_FORK=no ORC_CODE=backup
export VK_DRIVER_FILES=/usr/share/vulkan/icd.d/lvp_icd.json LIBGL_ALWAYS_SOFTWARE=1
status=0
for program in /debian/tmp/programs/*; do
    chroot /debian "${program#/debian}" || status=1
done
echo "the guest's status is $status"
poweroff -f
INIT
}

# make_initrd KERNEL_FOLDER WORK_FOLDER
make_initrd() (
    local kernel=$1 work=$2 module count=10
    local kmod=(-d "$cache/guest" -S "${kernel##*/}")
    PATH=$PATH:/usr/sbin:/sbin
    [[ -f $kernel/modules.dep ]] || depmod -b "$cache/guest" "${kernel##*/}"
    mkdir -p "$work/initrd/modules"
    cd "$work/initrd" || exit
    # Numbered, so that each is loaded after those that it needs.
    for module in $(modprobe "${kmod[@]}" --all --show-depends 9p 9pnet_virtio vgem |
        awk '$1 == "insmod" && !seen[$2]++ { print $2 }'); do
        count=$((count + 1))
        xz -dc "$module" >"modules/$count.ko"
    done
    cp "$cache/guest/usr/bin/busybox" .
    guest_init >init
    chmod +x init
    find . | cpio --create --format=newc --quiet >"$work/initrd.cpio"
)

# run_in_guest PROGRAM...
run_in_guest() (
    local work kernel shared=security_model=none,readonly=on,multidevs=remap
    work=$(mktemp -d)
    trap 'rm -rf "$work"' EXIT
    kernel=$(echo "$cache"/guest/usr/lib/modules/*)
    mkdir -p "$work/programs" "$cache"/guest/{proc,sys,dev,tmp}
    cp "$@" "$work/programs"
    make_initrd "$kernel" "$work"
    say "booting Linux ${kernel##*/}"
    # A processor without AVX is much quicker to emulate.
    timeout 900 qemu-system-x86_64 -accel tcg -cpu Nehalem -m 2G -nodefaults -nic none -display none -serial stdio \
        -no-reboot -kernel "$kernel/vmlinuz" -initrd "$work/initrd.cpio" \
        -append "console=ttyS0 quiet loglevel=1 panic=-1 mitigations=off" \
        -virtfs "local,path=${cache//,/,,}/guest,mount_tag=debian,$shared" \
        -virtfs "local,path=${work//,/,,}/programs,mount_tag=programs,$shared" </dev/null | tee "$work/log"
    grep -q "^the guest's status is 0" "$work/log" || die "the dma-buf tests failed; see above"
)

run_dma-buf() {
    install_test_packages
    install_packages qemu-system-x86 kmod cpio xz-utils
    unpack_debian guest testing amd64 "${guest_packages[@]}"
    local program programs=(tests/dma_buf/dma_buf_on_kernel tests/dma_buf/dma_buf_modifiers tests/stream_vulkan_video_posix
        examples/interop/import_dma_buf)
    for program in "${programs[@]}"; do
        build_target linux "${program##*/}"
    done
    run_in_guest "${programs[@]/#/build/linux/}"
}
