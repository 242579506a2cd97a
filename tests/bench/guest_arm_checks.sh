#!/bin/bash
# For arm_guest.sh: the first process of the guest, whose CPU is a Neoverse N1.
set -euo pipefail
export PATH=/usr/bin:/bin:/usr/sbin:/sbin HOME=/tmp/user
trap 'echo b >/proc/sysrq-trigger' EXIT

mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
mkdir /dev/shm /dev/pts
ln -s /proc/self/fd /dev/fd
mount -t devpts pts /dev/pts
for folder in /dev/shm /tmp /var/tmp /run; do mount -t tmpfs tmp "$folder"; done
mkdir $HOME && cd $HOME
cp -r /cache .cache
cp -r /bld/{specs,toolfiles,build.yaml} .
chown -R nobody: .

as_user() { setpriv --reuid=nobody --regid=nogroup --clear-groups "$@"; }
bld() { as_user /bld/build/bld --offline --root $HOME/root "$@"; }
set -x
uname -mr
bld cpu
bld --image /image.tar --json plan xxhash | grep -E '"(hash|key)"' | diff /hashes -
rm -r .cache/bld/images

# An emulated compiler is slow, and this CPU lacks the last of these levels.
sed -i 's/^levels:.*/levels: [armv8-a, neoverse-n1, a64fx]\nflags: -O1/' build.yaml
bld build xxhash
bld verify
manifest=$(bld prefix xxhash)/.bld/manifest.json
# The observer has seen the compiler read the host's headers.
grep -q /usr/include/stdio.h "$manifest"
LD_SHOW_AUXV=1 "$(bld prefix xxhash)/bin/xxhsum" /dev/null | grep 'AT_EXECFN.*neoverse-n1'

bld export xxhash --out bundle
rm -r root
as_user bundle/install.sh $HOME/area
"$(find area -path '*/xxhash/*/bin/xxhsum' -not -path '*/variants/*')" /dev/null | grep ef46db3751d8e999
echo "ALL DONE"
