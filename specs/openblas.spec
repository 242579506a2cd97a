### RPM external openblas 0.3.21
## VECTORIZE
## EXPECT lib/libopenblas.so.0 include/cblas.h
## BENCH OPENBLAS_NUM_THREADS=1 openblas-sample 1200 # dgemm
# openblas_config.h names the kernel, and no type or function depends on that.
## MIXES_LEVELS

Source0: https://github.com/OpenMathLib/OpenBLAS/releases/download/v%{realversion}/OpenBLAS-%{realversion}.tar.gz
## SHA256 0 f36ba3d7a60e7c8bcc54cd9aaa9b1223dd42eaf02c811791c37e8ca707c241ca
## ALTERNATE 0 apt:openblas=0.3.21+ds bbec5cca61c8033b2d57aaecde205d709323a0b35a5f193290081dbb3826848a

# Without it, OpenBLAS would take a C translation of LAPACK that gcc 14 refuses.
BuildRequires: gfortran

%define keep_pkgconfig 1

%prep
%setup -q -n OpenBLAS-%{realversion}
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
  *) target=NEHALEM ;;
esac
# By default the file's name would hold the target, and the most threads would be this machine's cores.
echo TARGET=$target LIBNAME=libopenblas-%{realversion}.a NO_STATIC=1 USE_THREAD=1 NUM_THREADS=256 MAKE_NB_JOBS=-1 > options
# Debian's archive has no LAPACK.
[ -d lapack-netlib ] || echo NO_LAPACK=1 NOFORTRAN=1 >> options
# make 4.4 would run the goals of one call side by side, and all three use one archive.
for goal in libs netlib shared; do
  make %{makeprocesses} $(cat options) $goal
done

%install
make $(cat options) PREFIX=%{i} install
cc $CFLAGS sample.c -I%{i}/include -L%{i}/lib -lopenblas -o %{i}/bin/openblas-sample

%check
test "$(openblas-sample 300)" = 1200
