### RPM external gromacs 2025.2
## VECTORIZE
# Its types follow the level, but no header that it installs has them, and its plugins have interfaces in plain C.
## MIXES_LEVELS
## EXPECT bin/gmx_mpi lib/libgromacs_mpi.so.10 share/gromacs/top/spc216.gro
## OPTION without_cuda 0 1 leaves out the code for GPUs, which is built where the host has a CUDA toolkit
## RESULTS gromacs-water 2.5 200 -ntomp 1 -nb cpu -reprod
Summary: Molecular dynamics of proteins, lipids and liquids, with MPI, OpenMP and CUDA

Source0: https://ftp.gromacs.org/gromacs/gromacs-%{realversion}.tar.gz
## SHA256 0 0df09f9d45a99ef00e66b9baa9493a27e906813763a3b6c7672217c66b43ea11
## ALTERNATE 0 apt:gromacs=2025.2 0df09f9d45a99ef00e66b9baa9493a27e906813763a3b6c7672217c66b43ea11
Source1: gromacs-water

Requires: fftw hwloc openmpi
BuildRequires: cmake

# Debian 12 and Enterprise Linux 9 have an older CMake, which does all that this configuration asks of it.
## SED CMakeLists.txt s/(VERSION 3\.28)/(VERSION 3.25...3.28)/
# CUDA 13 otherwise keeps a kernel template to the file that defines it, and this release calls one from another file.
## SED cmake/gmxManageNvccConfig.cmake /NVCC_HAS_USE_FAST_MATH/a gmx_add_nvcc_flag_if_supported(GMX_CUDA_NVCC_FLAGS NVCC_HAS_GLOBAL_STUB -static-global-template-stub=false)
# GROMACS asks for Skylake where it means AVX-512, and x86-64-v4 has fewer instructions.
## DROP_FLAGS -march=skylake-avx512

%if %{without_cuda}
%{echo:built without CUDA, as without_cuda asks}
%elif 0%{!?host_cuda_root:1}
%{echo:built without CUDA: this host has no toolkit}
%elif !%{exists:%{host_cuda_root}/include/cufft.h}
%{echo:built without CUDA: the toolkit in %{host_cuda_root} lacks cuFFT}
%else
## CUDA
%define cuda_options -DGMX_GPU=CUDA -DGMX_CUDA_TARGET_SM="$(echo %{?cuda_arch} | tr ' ' ';')"
%endif

%define keep_pkgconfig 1
## INCLUDE two-ranks

%prep
%setup -q

%build
case $BLD_BUILD_LEVEL in
  x86-64) simd=SSE2 ;;
  sandybridge) simd=AVX_256 ;;
  x86-64-v3 | haswell) simd=AVX2_256 ;;
  x86-64-v4 | skylake-avx512) simd=AVX_512 ;;
  # GROMACS's code for SVE is for one length of vector, and no level promises a length.
  armv8-a | neoverse-* | a64fx) simd=ARM_NEON_ASIMD ;;
  *) simd=SSE4.1 ;;
esac
# No level promises the instruction rdtscp. Only the analysis tools use BLAS and LAPACK, so its own copies do.
cmake -S . -B ../cmake-build -DCMAKE_INSTALL_PREFIX=%{i} -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_BUILD_TYPE=Release \
  -DGMX_SIMD=$simd -DGMX_USE_RDTSCP=OFF -DGMX_ENABLE_AVX512_TESTS=OFF -DGMX_MPI=ON -DGMX_HWLOC=ON \
  -DGMX_EXTERNAL_{BLAS,LAPACK}=OFF -DGMXAPI=OFF -DGMX_INSTALL_NBLIB_API=OFF -DGMX_USE_HDF5=OFF -DBUILD_TESTING=OFF \
  %{?cuda_options}
make -C ../cmake-build %{makeprocesses}

%install
cmake --install ../cmake-build
install -m 755 %{SOURCE1} %{i}/bin/gromacs-water

%check
# Liquid water has a potential energy of about -41 kJ for each mole.
LAUNCH='%{two_ranks}' gromacs-water 2.5 20 -ntomp 1 -nb cpu | awk 'END { exit !(-45 < $2 && $2 < -30) }'
