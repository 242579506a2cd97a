### RPM external ucx 1.13.1
## VECTORIZE
## EXPECT bin/ucx_info bin/ucx_perftest lib/libucp.so.0 lib/ucx/libuct_cma.so.0
## BENCH ucx_perftest -l -t tag_lat
# UCX would warn at every start that it does not know UCX_ROOT and UCX_VERSION.
## INITENV SET UCX_WARN_UNUSED_ENV_VARS n

Source0: https://github.com/openucx/ucx/releases/download/v%{realversion}/ucx-%{realversion}.tar.gz
%if "%{realversion}" == "1.13.1"
## SHA256 0 efc37829b68e131d2acc82a3fd4334bfd611156a756837ffeb650ab9a9dd3828
## ALTERNATE 0 apt:ucx=1.13.1 1a88e09ca1b406c046a469c2ae271d2c330050b5664c0bcd9890e26c6ef09f3c
%elif "%{realversion}" == "1.20.1"
## SHA256 0 545c419a7b5e04643cb8bff5a19b3b5071a8f8f0605f1e8efb36f8f3d7bfb9d3
%endif

Requires: numactl
BuildRequires: autotools

# UCX adds -g whatever CFLAGS says. --define debug=1 keeps it.
%if !0%{?debug}
## SED config/m4/compiler.m4 s/^BASE_CFLAGS="-g /BASE_CFLAGS="/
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
%if v"%{realversion}" < v"1.14"
# These test programs use calls that CUDA 13 no longer has.
## SED test/apps/Makefile.am /^if HAVE_CUDA$/,/^if HAVE_TCMALLOC$/{/^if HAVE_TCMALLOC$/!d}
%endif
%endif

# After an edit here the compiles come from the cache, and libtool is most of what is left. dash runs it in half the time.
%define quick_libtool LIBTOOL="$(command -v dash || echo /bin/sh) $PWD/libtool"

%define keep_pkgconfig 1
%define drop_files %{i}/lib/ucx/*.la

%prep
%setup -q -n ucx-%{realversion}
# Debian's archive has moved this folder, and configure needs it.
if [ -d debian.upstream ]; then mv debian.upstream debian; fi
mkdir -p config/aux
autoreconf --install --force

%build
# Its headers are included by absolute paths, which __FILE__ would put into the libraries.
CFLAGS="$CFLAGS -fmacro-prefix-map=$PWD/="
# As an argument the prefix would end up in config.h, and after any edit here the compile cache would have to
# preprocess every file to find that it has not changed.
echo 'prefix=%{i}' > config.site
# No --enable-optimizations and no --with-avx: they would add the build machine's instructions to every level.
CONFIG_SITE=$PWD/config.site ./configure \
  --disable-static --disable-dependency-tracking --disable-doxygen-doc \
  --disable-logging --disable-debug --disable-assertions --disable-params-check \
  --enable-mt --enable-cma \
  --without-go --without-java --without-bfd --without-fuse3 \
  --without-verbs --without-rdmacm --without-rocm --without-gdrcopy --without-knem --without-xpmem --without-ugni \
%if 0%{?cuda_modules}
  --with-cuda="$CUDA_ROOT" \
%if v"%{realversion}" >= v"1.20"
  --with-nvcc-gencode="%{nvcc_flags_cuda_archs}" \
%endif
%else
  --without-cuda \
%endif
  CPPFLAGS="-I$NUMACTL_ROOT/include" LDFLAGS="-L$NUMACTL_ROOT/lib"
make %{makeprocesses} %{quick_libtool}

%install
make %{makeprocesses} %{quick_libtool} install

%check
# Send tagged messages of 64 kB through the installed libraries.
UCX_TLS=self,sm ucx_perftest -l -t tag_bw -s 65536 -n 1000 > perftest.txt
grep '^Final: *1000 ' perftest.txt
