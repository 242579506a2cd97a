### RPM external numactl 2.0.16
## VECTORIZE
## EXPECT lib/libnuma.so.1 bin/numactl
# numademo links gcc's crtfastmath.o, which brings debug sections of its own.
## DEBUG_INFO strip
Summary: Places processes and their memory on NUMA nodes

Source0: https://github.com/numactl/numactl/archive/refs/tags/v%{realversion}.tar.gz
## SHA256 0 a35c3bdb3efab5c65927e0de5703227760b1101f5e27ab741d8f32b3d5f0a44c
## ALTERNATE 0 apt:numactl=2.0.16 a35c3bdb3efab5c65927e0de5703227760b1101f5e27ab741d8f32b3d5f0a44c

BuildRequires: autotools

%define keep_pkgconfig 1

%prep
%setup -q -n numactl-%{realversion}
autoreconf --install

%build
./configure --prefix=%{i} --disable-static --disable-dependency-tracking
make %{makeprocesses}

%install
make install

%check
# The kernel may deny the NUMA calls, so this asks only that the library loads and answers.
cat > probe.c <<'EOF'
#include <numa.h>
int main(void) { return numa_pagesize() > 0 ? 0 : 1; }
EOF
cc $CFLAGS probe.c -I%{i}/include -L%{i}/lib -lnuma -o probe
./probe
