#!/bin/bash
# For worlds.py: the first process of the guest. Each line "FOUND NAME: VALUE" goes into its report.
set -euo pipefail
export PATH=/usr/bin:/bin:/usr/sbin:/sbin HOME=/home/user
trap 'echo b >/proc/sysrq-trigger' EXIT

mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
mkdir /dev/shm /dev/pts
ln -s /proc/self/fd /dev/fd
mount -t devpts pts /dev/pts
for folder in /dev/shm /tmp /var/tmp /run; do mount -t tmpfs tmp "$folder"; done
ulimit -l unlimited
cd /tmp

bld=(/home/user/bld/build/bld --config /home/user/bld/world.yaml --preset world)
echo "FOUND Kernel: $(uname -r)"
echo "FOUND CPU: $(sed -n 's/^model name.*: //p' /proc/cpuinfo)"

ip link set lo up
ip link add near type veth peer name far
ip address add 192.168.7.1/24 dev near
ip link set near up
ip link set far up
rdma link add rxe0 type rxe netdev near

environment=$(XDG_CACHE_HOME=/tmp/cache "${bld[@]}" --sandbox none env ucx)
(
  set +u
  eval "$environment"
  ucx_info -d >devices.txt
  echo "FOUND UCX's transports: $(sed -n 's/.*Transport: //p' devices.txt | sort -u | xargs)"
  grep 'Transport: rc_verbs' devices.txt
  grep 'Transport: ud_verbs' devices.txt

  # pair NAME KILOBYTES OPTION...: one process sends 100 messages to another. A packet holds at most a kilobyte, so the
  # adapter's own counter shows that they went through it.
  pair() {
    local counter=/sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts packets server
    local perftest=(timeout 300 ucx_perftest -p 13337 -w 0 -n 100 -s $(($2 * 1024)) "${@:3}")
    packets=$(<$counter)
    "${perftest[@]}" &
    server=$!
    until [ -n "$(ss -Hltn 'sport = 13337')" ]; do
      kill -0 $server
      sleep 0.2
    done
    "${perftest[@]}" 192.168.7.1
    wait $server
    packets=$(($(<$counter) - packets))
    ((packets >= 100 * $2))
    echo "FOUND $1: 100 messages of $2 kB, in $packets packets"
  }
  # UCX reads a packet's IP version from a field that only real adapters fill, and would drop each datagram as misaddressed.
  export UCX_UD_ETH_DGID_CHECK=n UCX_NET_DEVICES=rxe0:1
  pair "UCT over rc_verbs" 4 -t am_bw -x rc_verbs -d rxe0:1 -D bcopy
  UCX_TLS=ud_verbs pair "UCP over ud_verbs" 4 -t tag_bw
  UCX_TLS=rc_verbs,ud_verbs pair "UCP over rc_verbs" 4 -t tag_bw
)

# An ordinary user builds in the sandbox, for a level that this CPU has and for one that it lacks. The package is tiny,
# since an emulated compiler is slow.
mkdir -p /tmp/user/specs
cd /tmp/user
echo 'levels: [x86-64-v2, x86-64-v3]' >build.yaml
cat >specs/tiny.spec <<'END'
### RPM external tiny 1.0
## VECTORIZE
%prep
echo 'int puts(const char*); int main(int n, char** v) { return puts(LEVEL) < 0.5 * n; }' >tiny.c
%build
cc $CFLAGS -DLEVEL="\"$BLD_BUILD_LEVEL\"" tiny.c -o tiny
%install
install -D tiny %{i}/bin/tiny
%check
tiny
END
chown -R user: /tmp/user
as_user() { HOME=$PWD setpriv --reuid=user --regid=user --init-groups "${bld[0]}" "$@"; }
as_user build tiny 2>&1 | tee table.txt
sed -En 's/^tiny +1.0 +(\S+) +(.*\S) +[0-9.]+ kB.*/FOUND Result, audit, check and grade at \1: \2/p' table.txt
chosen=$(as_user run tiny -- tiny)
echo "FOUND Level that runs: $chosen"
[ "$chosen" = x86-64-v2 ]
echo "ALL DONE"
