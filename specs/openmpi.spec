### RPM external openmpi 4.1.4
## EXPECT bin/mpicc bin/mpirun lib/libmpi.so.40 lib/openmpi/mca_pml_ucx.so

Source0: https://download.open-mpi.org/release/open-mpi/v4.1/openmpi-%{realversion}.tar.bz2
## SHA256 0 92912e175fd1234368c8730c03f4996fe5942e7479bb1d10059405e7f2b3930d
## ALTERNATE 0 apt:openmpi=4.1.4 ddaee7dbdb01eb4fab1fda5b5e03e8bbff026711806c095c1f39bb410f99f263

Requires: hwloc ucx zlib

%define keep_pkgconfig 1
%define drop_files %{i}/lib/*/*.la

%prep
%setup -q -n openmpi-%{realversion}

%build
# gcc 15 would take C23, which is newer than this release.
CFLAGS="$CFLAGS -std=gnu17"
# configure uses this name itself, and stops if it is set.
unset HWLOC_VERSION
# It is not vectorized: its reductions choose their instructions by themselves.
# reachable-netlink would link the host's libnl, if that has its headers.
# --define mpi_fortran=usempi adds the Fortran bindings.
./configure --prefix=%{i} --disable-static --disable-dependency-tracking \
  --with-hwloc="$HWLOC_ROOT" --with-ucx="$UCX_ROOT" --with-zlib="$ZLIB_ROOT" \
  --with-pmix=internal --with-libevent=internal \
  --enable-mpi-fortran=%{?mpi_fortran}%{!?mpi_fortran:no} --disable-oshmem --disable-io-romio \
  --without-verbs --without-ofi --without-psm --without-psm2 --without-cuda --enable-mca-no-build=reachable-netlink
make %{makeprocesses}

%install
make %{makeprocesses} install

%check
cat > sum.c <<'EOF'
#include <mpi.h>
int main(int argc, char **argv) {
  int one = 1, sum = 0;
  MPI_Init(&argc, &argv);
  MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  MPI_Finalize();
  return sum != 2;
}
EOF
mpicc sum.c -o sum
# Open MPI takes UCX by itself only where it finds a fast network. With --sandbox none, the user may be root.
mpirun -n 2 --allow-run-as-root --oversubscribe --mca plm_rsh_agent false \
  --mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any -x UCX_TLS=self,sm ./sum
