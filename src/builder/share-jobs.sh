#!/bin/bash
# Stands in for make, gmake and ninja during a build, and turns their -j into a draw on bld's jobserver.
# The environment cannot do that: with the jobserver in MAKEFLAGS, a make without -j would run in parallel too.

name=${0##*/}
real=
IFS=: read -ra folders <<<"$PATH"
for folder in "${folders[@]}"; do
  if [[ -f $folder/$name && -x $folder/$name && ! $folder/$name -ef $0 ]]; then
    real=$folder/$name
    break
  fi
done
if [[ -z $real ]]; then
  echo "$name: command not found" >&2
  exit 127
fi

given=("$@")
[[ -p $BLD_JOBSERVER ]] || exec -a "$name" "$real" "$@"

# What ninja 1.13 looks for. Its commands inherit it, and make 4.3 would stop at it, but for the "--" before it.
fifo_form=" -- --jobserver-auth=fifo:$BLD_JOBSERVER"

wanted=1
[[ $name == ninja ]] && wanted=$BLD_JOBS
if [[ $MAKEFLAGS == *"$fifo_form" ]]; then
  MAKEFLAGS=${MAKEFLAGS%"$fifo_form"}
  # From version 13, gcc sees it too, and then gives the make of its LTO step no -j.
  [[ $BLD_SHIM_INSIDE ]] && wanted=$BLD_JOBS
fi
rest=()
while (($#)); do
  case $1 in
    -j | --jobs)
      wanted=$BLD_JOBS
      [[ $2 =~ ^[0-9]+$ ]] && wanted=$2 && shift
      ;;
    -j[0-9]*) wanted=${1#-j} ;;
    --jobs=*) wanted=${1#--jobs=} ;;
    -[BdeiknrRsSvw]*j*)
      # Short options run together: -kj8.
      if [[ $1 =~ ^(-[BdeiknrRsSvw]+)j([0-9]*)$ ]]; then
        set -- "" "${BASH_REMATCH[1]}" "-j${BASH_REMATCH[2]}" "${@:2}"
      else
        rest+=("$1")
      fi
      ;;
    # ninja's tools and version take no jobs, and have options of their own.
    -t | --version) exec -a "$name" "$real" "${given[@]}" ;;
    *) rest+=("$1") ;;
  esac
  shift
done
[[ $wanted =~ ^[0-9]+$ ]] || exec -a "$name" "$real" "${given[@]}"
wanted=$((10#$wanted))
((wanted == 0 || wanted > BLD_JOBS)) && wanted=$BLD_JOBS

if ((wanted == 1)); then
  [[ $name != ninja && ${#rest[@]} == "${#given[@]}" ]] && exec -a "$name" "$real" "${given[@]}"
  exec -a "$name" "$real" -j1 "${rest[@]}"
fi

# The form with two descriptors is the only one that make 4.3 and 4.4 both take. Scripts use the low numbers.
exec 200<>"$BLD_JOBSERVER"
exec 201>"$BLD_JOBSERVER"

can_join() {
  [[ $BLD_JOBSERVER != *[[:space:]]* && $("$real" --version) =~ ^([0-9]+)\.([0-9]+) ]] &&
    ((BASH_REMATCH[1] * 1000 + BASH_REMATCH[2] >= 1013))
}

if ((wanted == BLD_JOBS)); then
  if [[ $name != ninja ]]; then
    # As "make", it calls us again for $(MAKE), which catches a -j inside a makefile too.
    exec -a "$name" "$real" --jobserver-auth=200,201 "${rest[@]}"
  fi
  can_join && MAKEFLAGS=$MAKEFLAGS$fifo_form exec -a "$name" "$real" "${rest[@]}"
fi

# An older ninja cannot join, and a lower -j is a limit to keep. With this library, each job waits for a slot itself.
slots=${0%/*/*}/bld-slots.so
if [[ $name == ninja && -f $slots && $slots == /* && $slots != *[[:space:]:]* ]]; then
  LD_PRELOAD=${LD_PRELOAD:+$LD_PRELOAD:}$slots exec -a "$name" "$real" "-j$wanted" "${rest[@]}"
fi

# A make with a lower -j, or a ninja without that library, gets slots that are free now, until it ends.
((wanted > ${BLD_JOB_SHARE:-wanted})) && wanted=$BLD_JOB_SHARE
held=
((wanted > 1)) && held=$(dd bs=$((wanted - 1)) count=1 iflag=nonblock status=none if="$BLD_JOBSERVER" 2>/dev/null)
trap 'printf %s "$held" >&201' EXIT
(exec -a "$name" "$real" "-j$((${#held} + 1))" "${rest[@]}")
