### RPM external hwloc 2.12.0
## EXPECT bin/lstopo-no-graphics lib/libhwloc.so.15 include/hwloc.h
Summary: Shows a machine's cores, caches, memory and devices, and binds programs to them

Source0: https://download.open-mpi.org/release/hwloc/v2.12/hwloc-%{realversion}.tar.bz2
## SHA256 0 06a0a2bdc0a5714e839164683846a0e936a896213758e9d37e49e232b89c58d4
## ALTERNATE 0 apt:hwloc=2.12.0 06a0a2bdc0a5714e839164683846a0e936a896213758e9d37e49e232b89c58d4

# lstopo would link the host's terminal library, if that has its headers.
## SED configure s/for curses in ncurses curses/for curses in/

# It finds PCI devices, network adapters and disks in /sys. The libraries that are left out here add names and details.
%define configure_options --disable-static --disable-dependency-tracking --disable-doxygen --without-x \\\
  --disable-{pci,libudev,cairo,libxml2,opencl,cuda,nvml,rsmi,levelzero,gl}
## INCLUDE build-with-autotools

%check
test "$(hwloc-calc --input 'pack:2 core:4 pu:2' --number-of core all)" = 8
# The sources hold a copy of /sys from a server with an InfiniBand adapter.
tar xf tests/hwloc/linux/40intel64-2g2n4c+pci.tar.bz2
lstopo-no-graphics --input 40intel64-2g2n4c+pci --only osdev | grep OpenFabrics
