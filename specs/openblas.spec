### RPM external openblas 0.3.21
## VECTORIZE
## EXPECT lib/libopenblas.so.0 include/cblas.h include/lapacke.h
## BENCH OPENBLAS_NUM_THREADS=1 openblas-sample 1200 # dgemm
# openblas_config.h names the kernel, and no type or function depends on that.
## MIXES_LEVELS
Summary: BLAS, CBLAS, LAPACK and LAPACKE, with kernels for each CPU level

Source0: https://github.com/OpenMathLib/OpenBLAS/releases/download/v%{realversion}/OpenBLAS-%{realversion}.tar.gz
## SHA256 0 f36ba3d7a60e7c8bcc54cd9aaa9b1223dd42eaf02c811791c37e8ca707c241ca
## ALTERNATE 0 apt:openblas=0.3.21+ds bbec5cca61c8033b2d57aaecde205d709323a0b35a5f193290081dbb3826848a

# Debian's archive has no LAPACK, so the reference one takes the place of the bundled copy for both archives.
Source1: https://github.com/Reference-LAPACK/lapack/archive/refs/tags/v3.11.0.tar.gz
## SHA256 1 4b9ba79bfd4921ca820e83979db76ab3363155709444a787979e81c22285ffa9
## ALTERNATE 1 apt:lapack=3.11.0 4b9ba79bfd4921ca820e83979db76ab3363155709444a787979e81c22285ffa9
# OpenBLAS's link test asks for two internal routines that LAPACK has since removed.
## SED exports/gensymbol /^ *[sd]combssq$/d
# That test declares none of the functions that it calls, which gcc 14 refuses.
## SED exports/Makefile s/ -o linktest / -Wno-implicit-function-declaration&/

BuildRequires: gfortran

%define keep_pkgconfig 1

%prep
%setup -q -n OpenBLAS-%{realversion} -a 1
rm -rf lapack-netlib
mv lapack-3.11.0 lapack-netlib
cat > sample.c <<'EOF'
#include <cblas.h>
#include <stdio.h>
#include <stdlib.h>
/* Squares a matrix of twos, of the size that the argument gives, and prints the last element. */
int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 100;
  double *a = calloc(n * n, sizeof *a), *c = calloc(n * n, sizeof *c);
  for (int i = 0; i < n * n; i++) a[i] = 2;
  cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a, n, a, n, 0, c, n);
  printf("%%g\n", c[n * n - 1]);
}
EOF

%build
# gcc 15 would take C23, in which `int f()` has no parameters.
CFLAGS="$CFLAGS -std=gnu17"
case $BLD_BUILD_LEVEL in
  x86-64) target=GENERIC ;;
  sandybridge) target=SANDYBRIDGE ;;
  x86-64-v3 | haswell) target=HASWELL ;;
  x86-64-v4 | skylake-avx512) target=SKYLAKEX ;;
  neoverse-*) target=NEOVERSEN1 ;;
  armv8-a | a64fx) target=ARMV8 ;;
  *) target=NEHALEM ;;
esac
# By default the file's name would hold the target, and the most threads would be this machine's cores.
echo TARGET=$target LIBNAME=libopenblas-%{realversion}.a NO_STATIC=1 USE_THREAD=1 NUM_THREADS=256 MAKE_NB_JOBS=-1 > options
# make 4.4 would run the goals of one call side by side. All three write to one archive, and in this order
# OpenBLAS's faster LAPACK routines replace the reference ones.
for goal in netlib libs shared; do
  make %{makeprocesses} $(cat options) $goal
done

%install
make $(cat options) PREFIX=%{i} install
# Many makefiles say -llapack -lblas, which would otherwise lead to the host's libraries, or to none.
for name in blas cblas lapack lapacke; do
  ln -s libopenblas.so %{i}/lib/lib$name.so
  ln -s openblas.pc %{i}/lib/pkgconfig/$name.pc
done
cc $CFLAGS sample.c -I%{i}/include -L%{i}/lib -lopenblas -o %{i}/bin/openblas-sample

%check
test "$(openblas-sample 300)" = 1200
cat > solve.c <<'EOF'
#include <lapacke.h>
/* The first call is one of OpenBLAS's own routines, and the second is one of the reference's. */
int main(void) {
  double a[] = {2, 0, 0, 4}, b[] = {2, 8}, symmetric[] = {2, 1, 1, 2}, values[2];
  lapack_int pivots[2];
  if (LAPACKE_dgesv(LAPACK_COL_MAJOR, 2, 1, a, 2, pivots, b, 2) || b[0] != 1 || b[1] != 2) return 1;
  return LAPACKE_dsyev(LAPACK_COL_MAJOR, 'N', 'U', 2, symmetric, 2, values) || values[1] < 2.999 || values[1] > 3.001;
}
EOF
cc $CFLAGS solve.c -I%{i}/include -L%{i}/lib -llapacke -llapack -lcblas -lblas -o solve
./solve
ldd solve | grep libopenblas
