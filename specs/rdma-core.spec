### RPM external rdma-core 56.1
## EXPECT bin/ibv_devinfo lib/libibverbs.so.1 lib/librdmacm.so.1 lib/libmlx5.so.1 lib/libibverbs/librxe-rdmav34.so
## EXPECT include/infiniband/mlx5dv.h etc/libibverbs.d/mlx5.driver
Summary: The libraries and drivers for InfiniBand and RoCE adapters

Source0: https://github.com/linux-rdma/rdma-core/releases/download/v%{realversion}/rdma-core-%{realversion}.tar.gz
## SHA256 0 63ce7f2baa7242c2dbc76375dac957c420187dd27f8c5e148efc07971ee522a8
## ALTERNATE 0 apt:rdma-core=56.1 63ce7f2baa7242c2dbc76375dac957c420187dd27f8c5e148efc07971ee522a8

BuildRequires: libnl-static cmake pkg-config host-python

# Daemons, boot rules and the fabric's diagnostics need root, so they are left to the host's own rdma-core.
## SED CMakeLists.txt /add_subdirectory(\(ibacm\|iwpmd\|srp_daemon\|kernel-boot\|libibnetdisc\|infiniband-diags\)/d
## SED CMakeLists.txt /add_subdirectory(\(Documentation\|.*\/tests\))/d
# With -Werror, any warning that the compiler or `flags` adds would fail its tests of the compiler.
## SED buildlib/RDMA_EnableCStd.cmake s/ -Werror")/ -Werror=attributes -Werror=implicit-function-declaration")/

%define keep_pkgconfig 1

%prep
%setup -q -n rdma-core-%{realversion}

%build
# It is not vectorized: the adapter moves the data.
# The run folder is the host's, where its ibacm listens. A socket's path could not hold our long prefix anyway.
cmake -S . -B ../cmake-build -DCMAKE_INSTALL_PREFIX=%{i} -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_INSTALL_RUNDIR=/run \
  -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS_RELEASE=-DNDEBUG \
  -DNO_PYVERBS=1 -DNO_MAN_PAGES=1 -DENABLE_VALGRIND=OFF \
  -DCMAKE_DISABLE_FIND_PACKAGE_UDev=ON -DCMAKE_DISABLE_FIND_PACKAGE_Systemd=ON
make -C ../cmake-build %{makeprocesses}

%install
cmake --install ../cmake-build

%check
# Most build hosts have no adapter. So this loads the driver of each, as libibverbs does once it finds one.
cat > probe.c <<'EOF'
#include <dlfcn.h>
#include <rdma/rdma_cma.h>
#include <stdio.h>
#include <string.h>
int main(int argc, char **argv) {
  for (int i = 1; i < argc; i++)
    if (!dlopen(argv[i], RTLD_NOW)) return puts(dlerror()), 1;
  return ibv_rate_to_mbps(IBV_RATE_10_GBPS) != 10000 || !strstr(rdma_event_str(RDMA_CM_EVENT_REJECTED), "REJECTED");
}
EOF
${CC:-cc} $CFLAGS probe.c $(PKG_CONFIG_PATH=%{i}/lib/pkgconfig pkg-config --cflags --libs librdmacm libibverbs) -ldl -o probe
./probe %{i}/lib/libibverbs/*.so
