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

  # pair NAME OPTION...: two processes exchange messages. The adapter's own counter shows that they went through it.
  pair() {
    local counter=/sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts before server
    before=$(<$counter)
    timeout 120 ucx_perftest -p 13337 "${@:2}" >server.txt 2>&1 &
    server=$!
    until [ -n "$(ss -Hltn 'sport = 13337')" ]; do kill -0 $server && sleep 0.2; done
    timeout 120 ucx_perftest 192.168.7.1 -p 13337 -w 10 -n 200 "${@:2}" || { cat server.txt && false; }
    wait $server
    (($(<$counter) - before >= 200))
    echo "FOUND $1: 200 messages in $(($(<$counter) - before)) packets"
  }
  export UCX_NET_DEVICES=rxe0:1
  pair "UCT over rc_verbs" -t am_bw -x rc_verbs -d rxe0:1 -D bcopy -s 1024
  UCX_TLS=rc_verbs,ud_verbs pair "UCP over rc_verbs" -t tag_bw -s 65536
  UCX_TLS=ud_verbs pair "UCP over ud_verbs" -t tag_bw -s 512
)

# An ordinary user builds in the sandbox, for a level that this CPU has and for one that it lacks.
mkdir -p /tmp/user/.cache/bld
cp -r /home/user/.cache/bld/downloads /tmp/user/.cache/bld/
chown -R user: /tmp/user
as_user() { HOME=/tmp/user setpriv --reuid=user --regid=user --init-groups "${bld[@]}" --levels x86-64-v2,x86-64-v3 "$@"; }
as_user build --offline zlib | tee table.txt
awk '$1 == "zlib" { print "FOUND zlib at " $3 ": " $4 ", audit " $5 ", check " $6 }' table.txt
echo "ALL DONE"
