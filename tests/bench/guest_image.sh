#!/bin/bash
# For worlds.py and arm_guest.sh, inside a Debian system: writes /guest/kernel, and /guest/initramfs, which starts guest_checks.sh.
set -euo pipefail
mkdir -p /guest && cd /guest

if [ ! -f kernel ]; then
  apt-get download -qq "$(apt-cache depends "linux-image-$(dpkg --print-architecture)" | sed -n 's/.*Depends: //p')"
  dpkg -x linux-image-*.deb package
  depmod -b package "$(ls package/lib/modules)"
  cp package/boot/vmlinuz-* kernel
fi

rm -rf files && mkdir -p files/{bin,modules,new}
cp /bin/busybox files/bin/
modprobe -d package -S "$(ls package/lib/modules)" -a --show-depends \
  virtio_pci 9pnet_virtio 9p crc32_generic veth ib_uverbs rdma_rxe rdma_ucm |
  awk '$1 == "insmod" && !seen[$2]++ { print $2 }' >modules.txt
xargs cp -t files/modules <modules.txt

# Unlike chroot, switch_root leaves user namespaces usable.
cat >files/init <<END
#!/bin/busybox sh
PATH=/bin
$(sed 's|.*/|busybox insmod /modules/|' modules.txt)
busybox mount -t 9p -o trans=virtio,version=9p2000.L,msize=512000,cache=loose,ro host /new
exec busybox switch_root /new /bin/bash /guest_checks.sh
END
chmod +x files/init
(cd files && find . | busybox cpio -o -H newc) >initramfs
