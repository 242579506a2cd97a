### RPM external netcdf 4.9.3
## EXPECT bin/nc-config bin/ncdump bin/ncgen lib/libnetcdf.so.22 include/netcdf_par.h
Summary: netCDF files from C, in the classic formats and on parallel HDF5

Source0: https://github.com/Unidata/netcdf-c/archive/refs/tags/v%{realversion}.tar.gz
## SHA256 0 990f46d49525d6ab5dc4249f8684c6deeaf54de6fec63a187e9fb382cc0ffdff
## ALTERNATE 0 apt:netcdf=1:4.9.3 990f46d49525d6ab5dc4249f8684c6deeaf54de6fec63a187e9fb382cc0ffdff

Requires: hdf5
BuildRequires: m4

%define setup_options -n netcdf-c-%{realversion}
# Remote files, Zarr and the further compressors would link libraries of the host.
%define configure_options CC=mpicc --disable-static --disable-dependency-tracking --disable-testsets --disable-examples \\\
  --disable-{remote-functionality,curl,dap,byterange,libxml2,nczarr,filter-bz2,filter-zstd,filter-blosc}
## INCLUDE two-ranks
## INCLUDE build-with-autotools

%check
cat > cells.c <<'EOF'
#include <mpi.h>
#include <netcdf.h>
#include <netcdf_par.h>
/* Each rank writes one cell of one variable. */
int main(int argc, char **argv) {
  int rank, file, axis, cells;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const size_t at = rank;
  const int value = 41 + rank;
  return nc_create_par("cells.nc", NC_NETCDF4, MPI_COMM_WORLD, MPI_INFO_NULL, &file) || nc_def_dim(file, "x", 2, &axis) ||
         nc_def_var(file, "cells", NC_INT, 1, &axis, &cells) || nc_enddef(file) ||
         nc_put_var1_int(file, cells, &at, &value) || nc_close(file) || MPI_Finalize();
}
EOF
mpicc cells.c $(nc-config --cflags --libs) -o cells
%{two_ranks} ./cells
ncdump cells.nc | grep 'cells = 41, 42'
