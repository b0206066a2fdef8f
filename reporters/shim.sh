#!/usr/bin/env bash
# Stands first on a check's PATH as node, python, pytest, go, cargo, bun and deno, so that it is reached through any wrapper.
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
    overlay=()
    # Go's own coverage reads the real files, and a second overlay would displace the project's.
    if [[ -f $BELAY_PROBES/go && ! " $* $(go env GOFLAGS)" =~ \ --?(cover|overlay) ]]; then
      overlay=("-overlay=$BELAY_PROBES/go")
      mkdir -p "$BELAY_PROBES/marks/go"
    elif [[ -f $BELAY_PROBES/go ]]; then
      mkdir -p "$BELAY_PROBES/marks/go-off"
    fi
    # It comes first, so that the project's own choice of tests wins.
    only=(${BELAY_GO_RUN:+"-run=$BELAY_GO_RUN"})
    go test -json "${overlay[@]}" "${only[@]}" "${@:2}" | keep go.jsonl
    exit
    ;;
  'bun test' | 'deno test')
    unhook
    report=$check/$(date +%s)$$-$program.xml
    : >"$report"
    [[ $program == bun ]] && exec bun test --reporter=junit --reporter-outfile="$report" "${@:2}"
    exec deno test --junit-path="$report" "${@:2}"
    ;;
  # Its scripts must find this shim again. If a version manager's has led back here, the search goes on.
  bun\ * | deno\ *)
    [[ $BELAY_SHIMMED == "$*" ]] || BELAY_SHIMMED=$* PATH=$reporters/bin:$PATH exec "$(command -v "$program")" "$@"
    ;;
  'cargo test')
    unhook
    arguments=() built=
    for argument in "${@:2}"; do
      [[ $argument =~ ^(-q|--quiet|--no-fail-fast)$ ]] || arguments+=("$argument")
    done
    # The tests are built from the probed files, and then run beside the real ones. If that build fails, or Cargo
    # finds it stale, the real files are built as usual.
    if [[ -f $BELAY_PROBES/rust ]]; then
      . "$reporters/swap.sh"
      swap_in rust
      cargo test --no-run "${arguments[@]}" &>/dev/null && built=rust || built=rust-off
      swap_out rust
    fi
    CARGO_TERM_QUIET=false cargo test --no-fail-fast "${arguments[@]}" 2>&1 | keep cargo.log
    status=$?
    if [[ $built ]]; then
      grep -q 'Compiling.* v[0-9]' "$check/cargo.log" && built=rust-off
      mkdir -p "$BELAY_PROBES/marks/$built"
    fi
    exit $status
    ;;
esac
exec "$program" "$@"
