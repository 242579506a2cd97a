### RPM external fftw 3.3.10
## VECTORIZE
## EXPECT bin/fftw-wisdom lib/libfftw3.so.3 lib/libfftw3f.so.3 lib/libfftw3_threads.so.3 lib/libfftw3_omp.so.3 include/fftw3.h
## BENCH fftw-sample 20000 >/dev/null # transform
## RESULTS fftw-sample 1
## TOLERANCE 1e-9 1e-9
## OPTION fftw_mpi 1 0 leaves out the transforms over several ranks, and so needs no MPI
Summary: Fourier transforms in single and double precision, with threads and MPI

Source0: https://www.fftw.org/fftw-%{realversion}.tar.gz
## SHA256 0 56c932549852cddcfafdab3820b0200c7742675be92179e59e6215b340e26467
## ALTERNATE 0 apt:fftw3=3.3.10 56c932549852cddcfafdab3820b0200c7742675be92179e59e6215b340e26467

%if %{fftw_mpi}
Requires: openmpi
%endif

## INCLUDE two-ranks
%define keep_pkgconfig 1
%define drop_files %{i}/share/info

%prep
%setup -q -n fftw-%{realversion}
cat > sample.c <<'EOF'
#include <fftw3.h>
#include <stdlib.h>
/* Transforms one signal as often as the argument says, and prints its spectrum. */
int main(int argc, char **argv) {
  enum { N = 1024 };
  fftw_complex *in = fftw_alloc_complex(N), *out = fftw_alloc_complex(N);
  fftw_plan plan = fftw_plan_dft_1d(N, in, out, FFTW_FORWARD, FFTW_ESTIMATE);
  for (int i = 0; i < N; i++) in[i][0] = 1.0 / (i + 1), in[i][1] = 0;
  for (int n = argc > 1 ? atoi(argv[1]) : 1; n > 0; n--) fftw_execute(plan);
  for (int i = 0; i < N; i++) printf("%%.17g %%.17g\n", out[i][0], out[i][1]);
}
EOF

%build
case $BLD_BUILD_LEVEL in
  x86-64-v3 | haswell | x86-64-v4 | skylake-avx512) vectors='--enable-sse2 --enable-avx2' ;;
  sandybridge) vectors='--enable-sse2 --enable-avx' ;;
  armv8-a | neoverse-* | a64fx) vectors=--enable-neon ;;
  *) vectors=--enable-sse2 ;;
esac
# Each precision is a build of its own.
for precision in double float; do
  mkdir $precision
  (cd $precision && ../configure --prefix=%{i} --enable-shared --disable-static --disable-dependency-tracking --disable-doc \
    --enable-{threads,openmp} $vectors --enable-mpi=%[%{fftw_mpi} ? "yes" : "no"] \
    $([ $precision = double ] || echo --enable-float))
  make -C $precision %{makeprocesses}
done

%install
make -C double install
make -C float install
cc $CFLAGS sample.c -I%{i}/include -L%{i}/lib -lfftw3 -o %{i}/bin/fftw-sample

%check
# The first term is the sum of the signal.
fftw-sample | grep '^7\.5091756722'
# FFTW's own test program holds a transform against the properties that it must have.
for precision in double float; do
  $precision/tests/bench -onthreads=2 --verify 48x32
%if %{fftw_mpi}
  %{two_ranks} $precision/mpi/mpi-bench --verify 48x32
%endif
done
