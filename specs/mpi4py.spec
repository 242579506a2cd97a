### RPM external mpi4py 4.0.3
## EXPECT lib/python3/mpi4py/MPI.*
Summary: MPI for Python

Source0: https://github.com/mpi4py/mpi4py/releases/download/%{realversion}/mpi4py-%{realversion}.tar.gz
## SHA256 0 de2710d73e25e115865a3ab63d34a54b2d8608b724f761c567b6ad58dd475609
## ALTERNATE 0 apt:mpi4py=4.0.3 0a1ccd6aa5d2edcd18a7037b208f241964192b7ca7c005cc2dc2399d3c66b3c7

Requires: python3 openmpi
BuildRequires: cython setuptools

## INCLUDE two-ranks
## INCLUDE build-with-python

%check
cd /
%{two_ranks} python3 -c 'from mpi4py.MPI import COMM_WORLD as world; assert world.allgather({world.rank}) == [{0}, {1}]'
