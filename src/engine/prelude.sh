# shellcheck shell=bash
# What %setup, %patch and ## SED expand to, and the watch on other edits in place. Every section loads this first.
# Each body is a subshell, so that its options and variables stay its own and its trace stays out of the log.

# bld_unpack N
bld_unpack() (
  { set +x; } 2>/dev/null
  cp -a --reflink=auto -- "$BLD_UNPACKED/$1/." .
)

# bld_patch FILE [OPTION...]
bld_patch() (
  { set +x; } 2>/dev/null
  set -o pipefail
  file=$1
  shift
  case $file in
    *.gz) reader=(gzip -dc) ;;
    *.bz2) reader=(bzip2 -dc) ;;
    *.xz) reader=(xz -dc) ;;
    *.zst) reader=(zstd -dc) ;;
    *) reader=(cat) ;;
  esac
  "${reader[@]}" <"$file" | patch --force --no-backup-if-mismatch --fuzz=0 "$@"
)

# bld_sed PLACE GLOB EXPRESSION
bld_sed() (
  { set +x; } 2>/dev/null
  shopt -s globstar nullglob
  IFS=
  edited=$(mktemp) || exit
  matched=0 changed=0
  for file in $2; do
    [ -f "$file" ] || continue
    matched=$((matched + 1))
    if ! command sed -e "$3" <"$file" >"$edited"; then
      echo "$1: error: sed does not take the expression $3" >&2
      exit 1
    fi
    # An untouched file keeps its time, or make would generate it again.
    cmp -s -- "$file" "$edited" && continue
    command sed -i --follow-symlinks -e "$3" -- "$file" || exit
    changed=$((changed + 1))
    echo "edited $file"
  done
  [ "$changed" -gt 0 ] && exit 0
  echo "$1: error: ## SED changed no file: $2 matches $matched, and the expression is $3" >&2
  echo "hint: the sources may no longer hold what it looks for; mend the line or remove it" >&2
  exit 1
)

# bld_watch_edit PROGRAM OPTION_LETTERS [ARG...]: runs it, and if it edits in place, records whether a file changed.
bld_watch_edit() (
  program=$1 letters=$2
  shift 2
  in_place=
  files=()
  for word; do
    [[ $word =~ ^(-[$letters]*i|--in-place) ]] && in_place=1
    [ -f "$word" ] && files+=("$word")
  done
  [ -n "$in_place" ] || exec "$program" "$@"
  before=$(cksum -- "${files[@]}" </dev/null 2>&1) || true
  (exec "$program" "$@") || exit
  after=$(cksum -- "${files[@]}" </dev/null 2>&1) || true
  [ "$before" = "$after" ] && outcome=same || outcome=changed
  echo "${BASH_LINENO[1]} $outcome" >>"$BLD_EDITS"
)

if [ -n "$BLD_EDITS" ]; then
  sed() { { local - && set +x; } 2>/dev/null && bld_watch_edit sed Ernsz "$@"; }
  perl() { { local - && set +x; } 2>/dev/null && bld_watch_edit perl 0alnpw "$@"; }
  # A script that asks where those two are must learn of the programs.
  type() ({ set +x; } 2>/dev/null && unset -f sed perl && builtin type "$@")
  command() {
    if [[ $1 == -[vV] ]]; then (unset -f sed perl && builtin command "$@"); else builtin command "$@"; fi
  }
fi

# A configure script takes its own flags only if CFLAGS is unset, which it never is here.
bld_follow_configure() {
  [[ $BLD_DEFAULT_FLAGS && -f configure ]] || return 0
  local name own
  for name in CFLAGS CXXFLAGS FFLAGS FCFLAGS; do
    own=$(grep -E -A1 "\\\$\\{$name:?[-=]|-z \"?\\\$\\{?$name|ac_test_$name.*!=" configure |
      grep -oE "\\b$name:?[-=][^;}]*-O(3|fast)\\b" | head -n 1)
    [[ -z $own ]] || export "$name=-O${own##*-O} ${BLD_DEFAULT_FLAGS#* }"
  done
}

# pipefail alone would turn `if program | grep -q bad` round whenever grep leaves first and SIGPIPE ends the program.
# So it is off for a pipe with such a reader, whose statuses are judged here once it has ended.
# bld_watch_pipes STATUSES LAST_WORD, before each command.
bld_watch_pipes() {
  [[ $BASH_COMMAND != set\ *pipefail* ]] || bld_before_pipe=
  if [[ $bld_before_pipe && $bld_before_pipe != "$*" ]]; then
    bld_before_pipe=
    set -o pipefail
    [[ ($- != *e* && $BASH_SUBSHELL == 0) || $1 != *\ 0 || " $1" =~ ^(\ 0|\ 141)+$ ]] || exit 1
  fi
  [[ -o pipefail && $BASH_COMMAND =~ ^([^\ ]*/)?([ef]?grep|head|sed|[gm]?awk|cmp|read)(\ |$) ]] || return 0
  bld_before_pipe=$*
  set +o pipefail
  # A subshell may end with the pipe, and then needs a further command.
  [[ $BASH_SUBSHELL == 0 || $(trap -p EXIT) ]] || trap '{ :; } 2>/dev/null' EXIT
}

# bld_begin SECTION
bld_begin() {
  # With a trap there, BASH_COMMAND names subshells too.
  trap '#' ERR
  [[ $1 != build ]] || bld_follow_configure
  [[ $1 == check ]] || return 0
  set -T -o pipefail
  trap '{ bld_watch_pipes "${PIPESTATUS[*]}" "$_"; } 2>/dev/null' DEBUG RETURN
}

# bld_end STATUS, with the last command as input. As a last line, `[ -d x ] && ...` is a choice and no failure.
bld_end() {
  local last
  read -r last
  [[ $1 == 0 || $last =~ ^(\[\[?|test|\(\()[[:space:]] ]] && return
  echo "bld: the last command ended with status $1: $last" >&9
  exit "$1"
}
