#!/usr/bin/env bash
# Stands first on a check's PATH as node, python, pytest, go and cargo, so that it is reached through any wrapper.
program=${0##*/}
reporters=${0%/bin/*}

# Leaving PATH also keeps a version manager's own shim from finding this one again.
PATH=":$PATH:"
PATH=${PATH//":$reporters/bin:"/:}
PATH=${PATH#:}
PATH=${PATH%:}
[[ $BELAY_CHECK ]] || exec "$program" "$@"

preload="--require \"$reporters/node/preload.cjs\""
check=$BELAY_CHECK

# Tests that start runners of their own must not report.
unhook() {
  unset BELAY_CHECK
  NODE_OPTIONS=${NODE_OPTIONS//"$preload"/}
  PYTHONPATH=${PYTHONPATH//"$reporters/python"/}
  PYTHONPATH=${PYTHONPATH#:}
}

# Copies output to a log of at most 128 MB. Beyond that tee complains, and the check fails.
keep() (
  trap '' XFSZ
  ulimit -f 131072
  tee -a "$check/$1"
)

set -o pipefail
case "$program $1" in
  # Scripts often overwrite these two variables.
  node\ *) [[ $NODE_OPTIONS == *"$preload"* ]] || export NODE_OPTIONS="$preload $NODE_OPTIONS" ;;
  py*) [[ $PYTHONPATH == *"$reporters/python"* ]] || export PYTHONPATH="$reporters/python${PYTHONPATH:+:$PYTHONPATH}" ;;
  'go test')
    unhook
    # -C is only accepted as the first flag.
    [[ $2 == -C* ]] && exec go "$@"
    go test -json "${@:2}" | keep go.jsonl
    exit
    ;;
  'cargo test')
    unhook
    arguments=()
    for argument in "${@:2}"; do
      [[ $argument =~ ^(-q|--quiet|--no-fail-fast)$ ]] || arguments+=("$argument")
    done
    CARGO_TERM_QUIET=false cargo test --no-fail-fast "${arguments[@]}" 2>&1 | keep cargo.log
    exit
    ;;
esac
exec "$program" "$@"
