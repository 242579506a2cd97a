#!/bin/bash
# Builds bld with ./bootstrap in a Debian for arm64, and has it build xxhash in a guest of qemu-system-aarch64.
#   arm_guest.sh BLD WORK IMAGE
# BLD is a bld for this machine, and IMAGE a tar archive of an arm64 system with gcc, in which both must plan one hash.
# Run it as root on Debian 12, with mmdebstrap, qemu-system-arm, g++-aarch64-linux-gnu and a registered
# qemu-user-static. A second run goes on where the first stopped.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
bld=$(realpath "$1")
tree=$(realpath -m "$2")/tree
mkdir -p "$2"

if [ ! -d "$tree/host" ]; then
  mmdebstrap --quiet --variant=apt --skip=check/qemu --architectures=arm64 --include=busybox-static,kmod,mount \
    bookworm "$tree"
  # The compiler of bld itself is this machine's cross compiler, which is ten times as fast as an emulated one.
  for folder in lib64 usr/lib/x86_64-linux-gnu usr/aarch64-linux-gnu; do ln -s "/host/$folder" "$tree/$folder"; done
  mkdir "$tree/host" "$tree/bld"
fi
git -C "$here/../.." ls-files -z | tar -C "$here/../.." --null -T - -c | tar -C "$tree/bld" -x
cp "$here/guest_image.sh" "$tree/"
cp "$here/guest_arm_checks.sh" "$tree/guest_checks.sh"
cp "$3" "$tree/image.tar"

export CMAKE_ARGS="-DCMAKE_CXX_COMPILER=/host/usr/bin/aarch64-linux-gnu-g++ -DCMAKE_BUILD_TYPE=None -DBLD_WERROR=ON"
# shellcheck disable=SC2016
unshare --mount sh -ec 'mount --bind -o ro / "$0/host"; mount --rbind /dev "$0/dev"; mount -t proc proc "$0/proc"
  chroot "$0" /bld/bootstrap --version; chroot "$0" bash /guest_image.sh' "$tree"

XDG_CACHE_HOME=$tree/cache "$bld" --config "$tree/bld" fetch xxhash
chmod -R a+rX "$tree/cache"
"$bld" --config "$tree/bld" --image "$3" --root /tmp/user/root --json plan xxhash | grep -E '"(hash|key)"' >"$tree/hashes"

timeout 3000 qemu-system-aarch64 -machine virt -cpu neoverse-n1 -m 3072 -nic none -display none -no-reboot \
  -serial "file:$2/serial" -kernel "$tree/guest/kernel" -initrd "$tree/guest/initramfs" -append "quiet panic=-1" \
  -virtfs "local,path=$tree,mount_tag=host,security_model=none,readonly=on,multidevs=remap"
cat "$2/serial"
grep -q 'ALL DONE' "$2/serial"
