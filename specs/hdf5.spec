### RPM external hdf5 1.14.5
## EXPECT bin/h5dump bin/h5pcc bin/h5pfc lib/libhdf5.so.310 lib/libhdf5_fortran.so.310 lib/libhdf5_hl.so.310
Summary: Files of arrays, which the ranks of an MPI job write together, from C or Fortran

Source0: https://github.com/HDFGroup/hdf5/releases/download/hdf5_%{realversion}/hdf5-%{realversion}.tar.gz
## SHA256 0 ec2e13c52e60f9a01491bb3158cb3778c985697131fc6a342262d32a26e58e44
## ALTERNATE 0 apt:hdf5=1.14.5+repack 71cdb04c151ef4e8a7f88907adfc4f3b75afd44e96fbd55775e1c9d7c4e7c112

Requires: openmpi zlib
BuildRequires: gfortran

%define configure_options CC=mpicc FC=mpifort --disable-static --disable-dependency-tracking --disable-tests \\\
  --enable-parallel --enable-fortran --with-zlib="$ZLIB_ROOT" --without-szlib
## INCLUDE two-ranks
## INCLUDE build-with-autotools

%check
cat > rows.f90 <<'EOF'
! Each rank writes its own half of one array.
program rows
  use mpi
  use hdf5
  integer :: rank, status
  integer(hid_t) :: access, file, whole, half, array
  call MPI_Init(status)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, status)
  call h5open_f(status)
  call h5pcreate_f(H5P_FILE_ACCESS_F, access, status)
  call h5pset_fapl_mpio_f(access, MPI_COMM_WORLD, MPI_INFO_NULL, status)
  call h5fcreate_f("rows.h5", H5F_ACC_TRUNC_F, file, status, access_prp=access)
  call h5screate_simple_f(1, [4_hsize_t], whole, status)
  call h5screate_simple_f(1, [2_hsize_t], half, status)
  call h5dcreate_f(file, "rows", H5T_NATIVE_INTEGER, whole, array, status)
  call h5sselect_hyperslab_f(whole, H5S_SELECT_SET_F, [2_hsize_t * rank], [2_hsize_t], status)
  call h5dwrite_f(array, H5T_NATIVE_INTEGER, [1, 2] + 10 * rank, [2_hsize_t], status, half, whole)
  call h5dclose_f(array, status)
  call h5fclose_f(file, status)
  call h5close_f(status)
  call MPI_Finalize(status)
end program
EOF
h5pfc rows.f90 -o rows
%{two_ranks} ./rows
h5dump rows.h5 | grep '1, 2, 11, 12'
