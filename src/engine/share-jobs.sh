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

# A makefile's `CFLAGS ?= -O3` would lose to bld's default flags. make itself says what it has without them.
follow_makefile() {
  local word before='' folder=. file='' first='' options=() own variable level
  for word; do
    case $before,$word in
      -C,* | --directory,*) [[ $word == /* ]] && folder=$word || folder+=/$word ;;
      -f,* | --file,*) file=$word ;;
      *,-C?*) [[ $word == -C/* ]] && folder=${word#-C} || folder+=/${word#-C} ;;
      *,-f?* | *,--file=* | *,--makefile* | *,--directory=* | *,--version | *,-v) return ;;
      *,[!-]*=*) [[ $word == *"$BLD_DEFAULT_FLAGS"* ]] || options+=("$word") ;;
    esac
    before=$word
  done
  for word in GNUmakefile makefile Makefile; do [[ $file || ! -f $folder/$word ]] || file=$word; done
  [[ $file == /* ]] && word=$file || word=$folder/$file
  [[ -f $word ]] && read -r first <"$word"
  # Those have the flags that configure or cmake saw, and take long to read.
  [[ -f $word && $first != *automake* && $first != *"CMAKE generated"* ]] || return
  # shellcheck disable=SC2016 # for make
  own=$(unset CFLAGS CXXFLAGS FFLAGS FCFLAGS MAKEFLAGS BLD_DEFAULT_FLAGS
    "$real" -s -C "$folder" -f "$file" -f - "${options[@]}" 2>/dev/null \
      <<<'$(foreach v,CFLAGS CXXFLAGS FFLAGS FCFLAGS,$(info bld: $v $(lastword $(filter -O%,$($v)))))$(error read)')
  while read -r word variable level; do
    [[ $word == bld: && $level =~ ^-O(3|fast)$ ]] || continue
    level+=" ${BLD_DEFAULT_FLAGS#* }"
    [[ ! -v $variable ]] || export "$variable=${!variable/"$BLD_DEFAULT_FLAGS"/$level}"
    for word in "${!given[@]}"; do
      [[ ${given[word]} != "$variable"=* ]] || given[word]=${given[word]/"$BLD_DEFAULT_FLAGS"/$level}
    done
  done <<<"$own"
}

given=("$@")
[[ $BLD_DEFAULT_FLAGS && $name != ninja && -z $BLD_SHIM_INSIDE ]] && follow_makefile "$@"
set -- "${given[@]}"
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

# An older ninja cannot join, and a lower -j is a limit to keep. They get slots that are free now, until they end.
((wanted > ${BLD_JOB_SHARE:-wanted})) && wanted=$BLD_JOB_SHARE
held=
((wanted > 1)) && held=$(dd bs=$((wanted - 1)) count=1 iflag=nonblock status=none if="$BLD_JOBSERVER" 2>/dev/null)
trap 'printf %s "$held" >&201' EXIT
(exec -a "$name" "$real" "-j$((${#held} + 1))" "${rest[@]}")
