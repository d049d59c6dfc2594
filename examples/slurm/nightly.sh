#!/usr/bin/env bash
# One night of fuzzing on Slurm: a job that builds, an array of shards, and a job that merges them.
#
#     nightly.sh SHARDS FOLDER ARGUMENT...
#     nightly.sh 16 /shared/nightly --head git+https://example.org/llama.cpp#main --time 6h
#
# The arguments are those of `pinproof fuzz`. The current folder and FOLDER must be on a file system that the nodes
# share, with working locks. sbatch reads its own options from SBATCH_PARTITION, SBATCH_TIMELIMIT and the like.
# The script waits for the night's end, and exits with its verdict.
set -euo pipefail

submit() {
    local shards=$1 folder night build array code=0
    mkdir -p "$2"
    folder=$(realpath "$2")
    night=$(mktemp -d "$folder/night-$(date +%F)-XXXX")
    shift 2
    export PINPROOF_CACHE_DIR=$folder/cache

    job() {
        local step=$1 options=()
        shift
        while [ "$1" != -- ]; do options+=("$1") && shift; done
        shift
        sbatch --parsable --job-name "pinproof-$step" --cpus-per-task "${CPUS_PER_SHARD:-4}" \
            --output "$night/$step-%j.log" "${options[@]}" "$0" "--$step" "$shards" "$folder/state" "$night" "$@"
    }
    build=$(job build -- "$@") || exit 2
    # The shards run also if head does not build, so that the night has evidence which says so.
    array=$(job shard --dependency "afterany:${build%%;*}" --array "1-$shards" -- "$@") || exit 2
    job merge --dependency "afterany:${array%%;*}" --wait -- >/dev/null || code=$?
    cat "$night"/merge-*.log || true
    # sbatch also exits with 1 if it fails itself.
    [ -f "$night/merged/evidence.json" ] || code=2
    exit "$code"
}

step() {
    local step=$1 shards=$2 state=$3 night=$4 code=0
    shift 4
    local pinproof=("${PINPROOF:-pinproof}" --jobs "$SLURM_CPUS_PER_TASK")
    case $step in
    --build) "${pinproof[@]}" fuzz "$@" --state "$state" --build-only ;;
    --merge) "${pinproof[@]}" merge "$night"/shard-*/ --out "$night/merged" ;;
    --shard)
        local number=$SLURM_ARRAY_TASK_ID
        "${pinproof[@]}" fuzz "$@" --state "$state" --shard "$number/$shards" --out "$night/shard-$number" || code=$?
        # A shard that has run to its end exits with 1 or 3. Only the merge has a verdict.
        [ "$code" = 1 ] || [ "$code" = 3 ]
        ;;
    esac
}

case ${1:-} in
--build | --shard | --merge) step "$@" ;;
*)
    if [ $# -lt 3 ] || ! [[ $1 =~ ^[1-9][0-9]*$ ]]; then
        echo "usage: $0 SHARDS FOLDER ARGUMENT..." >&2
        exit 2
    fi
    submit "$@"
    ;;
esac
