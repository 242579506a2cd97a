### RPM external ucx 1.18.1
## VECTORIZE
## EXPECT bin/ucx_info bin/ucx_perftest lib/libucp.so.0
## EXPECT lib/ucx/libuct_cma.so.0 lib/ucx/libuct_ib.so.0 lib/ucx/libuct_rdmacm.so.0
## BENCH ucx_perftest -l -t tag_lat
# UCX would warn at every start that it does not know UCX_ROOT and UCX_VERSION.
## INITENV SET UCX_WARN_UNUSED_ENV_VARS n
Summary: Communication between processes, over shared memory, TCP, InfiniBand and RoCE

Source0: https://github.com/openucx/ucx/releases/download/v%{realversion}/ucx-%{realversion}.tar.gz
%if "%{realversion}" == "1.18.1"
## SHA256 0 8018dd75f11b5e8d6e57dcdb5b798d2c1f000982c353efde1f3170025c6c3b4c
# Debian packed the first release candidate under this version.
## ALTERNATE 0 apt:ucx=1.18.1+ds 82e4e8a7ed2055422f2437dac84b38d7eb36947baec8b8bd1159d6b301f9d8e1
%elif "%{realversion}" == "1.20.1"
## SHA256 0 545c419a7b5e04643cb8bff5a19b3b5071a8f8f0605f1e8efb36f8f3d7bfb9d3
%elif "%{realversion}" == "1.13.1"
# This is the archive that the authors uploaded in January 2023, in the place of the first one.
## SHA256 0 2c4a2f96c700e3705e185c2846a710691b6e800e8aec11fd4b3e47bcc3990548
## ALTERNATE 0 apt:ucx=1.13.1 1a88e09ca1b406c046a469c2ae271d2c330050b5664c0bcd9890e26c6ef09f3c
# Debian's archive of this release has no configure.
BuildRequires: autotools
%endif

Requires: rdma-core
%if v"%{realversion}" < v"1.15"
Requires: numactl
%endif

# Before 1.18, the code for mlx5 adapters is a part of libuct_ib.
%if v"%{realversion}" >= v"1.18"
%define mlx5_option --with-mlx5
## EXPECT lib/ucx/libuct_ib_mlx5.so.0
%else
%define mlx5_option --with-mlx5-dv
%endif

# Each new compiler has new warnings, and none of them may stop the build.
## DROP_FLAGS -Werror -Werror=declaration-after-statement -Werror-implicit-function-declaration

# UCX adds -g whatever CFLAGS says. --define debug=1 keeps it.
# The pattern finds both configure and its source, config/m4/compiler.m4.
%if !0%{?debug}
## SED **/co* s/^BASE_CFLAGS="-g /BASE_CFLAGS="/
%endif

# The test programs take long to compile, and use calls that CUDA 13 no longer has.
## SED Makefile.* s/\([ \t]\)test\/apps /\1/

%if v"%{realversion}" < v"1.19"
# gcc 15's omp.h has templates, so it must be read before the block that is extern "C".
## SED src/tools/perf/lib/libperf_int.h s/^BEGIN_C_DECLS$/#ifdef _OPENMP\n#include <omp.h>\n#endif\n&/
%endif

# UCX's CUDA support needs NVML, which not every toolkit has. --define without_cuda=1 leaves it out anyway.
%if 0%{?without_cuda:1}
%{echo:built without its CUDA modules, as without_cuda asks}
%elif 0%{!?host_cuda_root:1}
%{echo:built without its CUDA modules: this host has no CUDA toolkit}
%elif !%{exists:%{host_cuda_root}/include/nvml.h}
%{echo:built without its CUDA modules: the toolkit in %{host_cuda_root} lacks nvml.h}
%else
%define cuda_modules 1
## CUDA
## EXPECT lib/ucx/libuct_cuda.so.0 lib/ucx/libucm_cuda.so.0
%if "%{realversion}" == "1.18.1"
# CUDA 13 has this type only under the name with a version, which CUDA 11.7 and 12 know too.
## SED src/uct/cuda/cuda_copy/cuda_copy_md.c s/PFN_cuMemGetHandleForAddressRange\b/&_v11070/
%endif
%endif

%define keep_pkgconfig 1
%define drop_files %{i}/lib/ucx/*.la

%prep
%setup -q -n ucx-%{realversion}
# Debian's archive has moved this folder, and configure needs it.
if [ -d debian.upstream ]; then mv debian.upstream debian; fi
if [ ! -f configure ]; then
  mkdir -p config/aux
  autoreconf --install
fi

%build
# Its headers are included by absolute paths, which __FILE__ would put into the libraries.
# gcc 15 would take C23, which the older releases do not follow.
CFLAGS="$CFLAGS -fmacro-prefix-map=$PWD/= -std=gnu17"
# Its authors build it with -O3. A choice other than -O2 in `flags` stays.
CFLAGS=${CFLAGS/-O2/-O3} CXXFLAGS=${CXXFLAGS/-O2/-O3}
# As arguments these paths would end up in config.h. After any edit here or in rdma-core, the compile cache would then
# have to preprocess every file to find that it has not changed.
echo "prefix=%{i} with_verbs=$RDMA_CORE_ROOT with_rdmacm=$RDMA_CORE_ROOT" > config.site
# No --enable-optimizations and no --with-avx: they would add the build machine's instructions to every level.
CONFIG_SITE=$PWD/config.site ./configure \
  --disable-static --disable-dependency-tracking --disable-doxygen-doc \
  --disable-logging --disable-debug --disable-assertions --disable-params-check \
  --enable-mt --enable-cma \
  %{mlx5_option} --with-devx \
  --without-go --without-java --without-bfd --without-fuse3 --without-mad \
  --without-rocm --without-ze --without-gdrcopy --without-knem --without-xpmem --without-ugni \
%if v"%{realversion}" < v"1.15"
  CPPFLAGS="-I$NUMACTL_ROOT/include" LDFLAGS="-L$NUMACTL_ROOT/lib" \
%endif
%if 0%{?cuda_modules}
%if v"%{realversion}" >= v"1.20"
  --with-nvcc-gencode="%{nvcc_flags_cuda_archs}" \
%endif
  --with-cuda="$CUDA_ROOT"
%else
  --without-cuda
%endif
make %{makeprocesses}

%install
make %{makeprocesses} install

%check
# Send tagged messages of 64 kB through the installed libraries.
UCX_TLS=self,sm ucx_perftest -l -t tag_bw -s 65536 -n 1000 > perftest.txt
grep '^Final: *1000 ' perftest.txt
