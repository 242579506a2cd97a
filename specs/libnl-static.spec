### RPM external libnl-static 3.7.0
## EXPECT lib/libnl-3.a lib/libnl-route-3.a include/libnl3/netlink/version.h
Summary: The part of libnl that is linked into rdma-core

# The part of libnl that rdma-core links into its own libraries. A shared libnl in LD_LIBRARY_PATH would replace the
# host's, which is often newer, in every other program.
Source0: https://github.com/thom311/libnl/releases/download/libnl3_7_0/libnl-%{realversion}.tar.gz
## SHA256 0 9fe43ccbeeea72c653bdcf8c93332583135cda46a79507bfd0a483bb57f65939
## ALTERNATE 0 apt:libnl3=3.7.0 9fe43ccbeeea72c653bdcf8c93332583135cda46a79507bfd0a483bb57f65939

%define keep_pkgconfig 1
%define keep_archives 1

%prep
%setup -q -n libnl-%{realversion}
# Only traffic control uses this file, and it needs flex and bison, which many hosts lack.
rm lib/route/pktloc.c

%build
./configure --prefix=%{i} --disable-cli --disable-dependency-tracking FLEX=false YACC=false
# The package's own Makefile cannot leave the parsers out, so make's built-in rule compiles the files.
core=$(printf '%%s\n' lib/*.c | sed 's/c$/o/')
route=$(printf '%%s\n' lib/route/*.c lib/route/link/*.c | sed 's/c$/o/')
make -f /dev/null %{makeprocesses} $core $route CFLAGS="$CFLAGS -std=gnu11 -fPIC" \
  CPPFLAGS='-D_GNU_SOURCE -DSYSCONFDIR=\"/etc/libnl\" -Iinclude/linux-private -Iinclude -Ilib'
${AR:-ar} rcsD libnl-3.a $core
${AR:-ar} rcsD libnl-route-3.a $route

%install
install -D -m 644 -t %{i}/lib libnl-3.a libnl-route-3.a
install -D -m 644 -t %{i}/lib/pkgconfig libnl-3.0.pc libnl-route-3.0.pc
mkdir -p %{i}/include/libnl3
cp -R include/netlink %{i}/include/libnl3/

%check
cat > probe.c <<'EOF'
#include <netlink/route/link.h>
#include <netlink/route/link/vlan.h>
/* The types of link register themselves, which must also work from a static library. */
int main(void) {
  struct rtnl_link *link = rtnl_link_alloc();
  return rtnl_link_set_type(link, "vlan") || rtnl_link_vlan_set_id(link, 7) || rtnl_link_vlan_get_id(link) != 7;
}
EOF
${CC:-cc} $CFLAGS probe.c -I%{i}/include/libnl3 -L%{i}/lib -lnl-route-3 -lnl-3 -pthread -o probe
./probe
