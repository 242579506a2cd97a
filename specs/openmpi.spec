### RPM external openmpi 5.0.7
## EXPECT bin/mpicc bin/mpifort bin/mpirun lib/libmpi.so.40 lib/libmpi_usempif08.so.40 lib/libpmix.so.2
Summary: MPI for C and Fortran, with MPI-IO, on UCX; mpirun and srun --mpi=pmix start its jobs

Source0: https://download.open-mpi.org/release/open-mpi/v5.0/openmpi-%{realversion}.tar.bz2
## SHA256 0 119f2009936a403334d0df3c0d74d5595a32d99497f9b1d41e90019fee2fc2dd
## ALTERNATE 0 apt:openmpi=5.0.7 97f10c04e9b9a1771db3fd005009e4c07afa3ce739f940e41eb0fc7397cb9473

Requires: hwloc ucx zlib
BuildRequires: gfortran host-python

# gcc 14 cannot inline this function into itself, and stops.
## SED ompi/mca/part/persist/part_persist.h s/^__opal_attribute_always_inline__ static inline/static inline/

## INCLUDE two-ranks
%define keep_pkgconfig 1
%define drop_files %{i}/lib/*/*.la %{i}/share/doc

%prep
%setup -q

%build
# gcc 15 would take C23, which is newer than this release.
CFLAGS="$CFLAGS -std=gnu17"
# configure uses this name itself, and stops if it is set.
unset HWLOC_VERSION
# It is not vectorized: its reductions choose their instructions by themselves.
# MPI-IO comes from its own OMPIO. What is turned off would link libraries of the host, where that has their headers.
./configure --prefix=%{i} --disable-static --disable-dependency-tracking --disable-sphinx \
  --with-hwloc="$HWLOC_ROOT" --with-ucx="$UCX_ROOT" --with-zlib="$ZLIB_ROOT" \
  --with-{pmix,prrte,libevent}=internal --with-slurm \
  --enable-mpi-fortran=usempif08 --disable-oshmem --disable-io-romio \
  --without-{ofi,psm2,cuda,rocm,libnl,munge,libev,zlibng,hcoll,ucc,xpmem,knem} --enable-mca-no-build=btl-uct
make %{makeprocesses}

%install
make %{makeprocesses} install

%check
cat > ranks.f90 <<'EOF'
! Each rank writes its number into one file, and reads all numbers back.
program ranks
  use mpi_f08
  type(MPI_File) :: file
  integer :: rank, total, both(2)
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_File_open(MPI_COMM_WORLD, "ranks.dat", MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, file)
  call MPI_File_write_at_all(file, 4_MPI_OFFSET_KIND * rank, rank + 1, 1, MPI_INTEGER, MPI_STATUS_IGNORE)
  call MPI_Allreduce(rank + 1, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
  call MPI_File_read_at_all(file, 0_MPI_OFFSET_KIND, both, 2, MPI_INTEGER, MPI_STATUS_IGNORE)
  call MPI_File_close(file)
  call MPI_Finalize()
  if (total /= 3 .or. any(both /= [1, 2])) error stop
end program
EOF
mpifort ranks.f90 -o ranks
# Open MPI takes UCX by itself only where it finds a fast network.
%{two_ranks} --mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any -x UCX_TLS=self,sm ./ranks
