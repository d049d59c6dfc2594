#!/usr/bin/env bash
# The steps of action.yml. Inputs and event text arrive in variables, and are only ever passed on as arguments.
set -euo pipefail

state=$RUNNER_TEMP/pinproof
pinproof=$state/bin/pinproof

fail() {
    echo "::error title=pinproof::$1"
    exit 2
}

output() {
    echo "$1=$2" >>"$GITHUB_OUTPUT"
}

# Names the program that this checkout builds on this kind of machine. The runner gives an action no .git.
version() {
    cd "$GITHUB_ACTION_PATH"
    {
        uname -m
        ldd --version
        find Cargo.toml Cargo.lock corpora fuzz harness oracles reports -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum
    } | sha256sum | cut -c1-32
}

plan() {
    local head=$GITHUB_SHA saves=false version
    [ "$RUNNER_OS" = Linux ] || fail "pinproof needs a Linux runner"
    case $GITHUB_EVENT_NAME in
    pull_request)
        # GITHUB_SHA is a merge commit that nobody pushed.
        head=$EVENT_HEAD
        [ "$EVENT_HEAD_REPOSITORY" != "$GITHUB_REPOSITORY" ] || saves=true
        ;;
    push) saves=true ;;
    merge_group) ;;
    pull_request_target | workflow_run)
        fail "$GITHUB_EVENT_NAME would run the code under review with this repository's secrets and cache; use pull_request"
        ;;
    *) fail "$GITHUB_EVENT_NAME names no change to audit; use pull_request, merge_group or push" ;;
    esac
    [[ $head =~ ^[0-9a-f]{40,64}$ ]] || fail "the event names no head commit"
    version=$(version)
    output head "$head"
    output saves "$saves"
    output version "$version"
}

build() {
    command -v cargo >/dev/null || fail "building pinproof needs Rust; install it in an earlier step"
    # Cargo and rustup read their settings from the current folder.
    cd "$GITHUB_ACTION_PATH"
    cargo install --locked --force --path harness/cli --root "$state" --target-dir "$state/target"
}

# Head may add a gate that asks for variables by name, so pinproof itself gets none that holds a token or steers the job.
run_pinproof() (
    unset "${!ACTIONS_@}" "${!INPUT_@}" GITHUB_TOKEN GH_TOKEN
    unset GITHUB_ENV GITHUB_OUTPUT GITHUB_PATH GITHUB_STATE GITHUB_STEP_SUMMARY
    PINPROOF_CACHE_DIR=$state/cache exec "$pinproof" "$@" </dev/null
)

tree_of() {
    git rev-parse --verify --quiet --end-of-options "$1^{tree}"
}

# Whether the push can be audited against the commit before it. $1 is its merge base with the default branch.
follows_a_commit() {
    [ "$GITHUB_EVENT_NAME" = push ] && tree_of "$EVENT_BEFORE" >/dev/null || return 1
    git merge-base --is-ancestor "$EVENT_BEFORE" HEAD || [ "$1" = "$AUDIT_HEAD" ]
}

# An approval covers all that differs from the base, $1. Once the reviewed commit is being merged, the head must
# therefore be the base with that commit and nothing else. To have it as an ancestor is not enough.
is_approved() {
    local merged
    [[ $INPUT_APPROVE =~ ^[0-9a-f]+$ && ${#INPUT_APPROVE} = "${#AUDIT_HEAD}" ]] || return 1
    [ "$INPUT_APPROVE" != "$AUDIT_HEAD" ] || return 0
    [ "$GITHUB_EVENT_NAME" != pull_request ] || return 1
    merged=$(git merge-tree --write-tree "$1" "$INPUT_APPROVE" 2>/dev/null) && [ "$merged" = "$(tree_of HEAD)" ]
}

skip() {
    local reason="Nothing was audited: the head does not differ from its base, or a force-push took the base away."
    output verdict skipped
    echo "## ⏭️ $reason" >>"$GITHUB_STEP_SUMMARY"
    echo "::warning title=pinproof::$reason"
    exit 0
}

audit() {
    local target=origin/${EVENT_TARGET#refs/heads/} base folder arguments argument pause code=0 verdict=error
    [ "$(git rev-parse HEAD)" = "$AUDIT_HEAD" ] || fail "the workspace does not hold the head, $AUDIT_HEAD"
    base=$(git merge-base "$target" HEAD 2>/dev/null) || base=
    if follows_a_commit "$base"; then
        base=$EVENT_BEFORE
        arguments=("--base=$base")
    else
        arguments=("--onto=$target")
    fi
    if [[ -n $base && $(tree_of "$base") = "$(tree_of HEAD)" && ! $INPUT_ARGUMENTS =~ --(base|head) ]]; then
        skip
    fi
    folder=$(mktemp -d "$state/out-XXXXXX")
    arguments+=("--out=$folder" "--auditor=$INPUT_AUDITOR")
    if is_approved "$base"; then
        arguments+=("--approve=$AUDIT_HEAD")
    elif [ -n "$INPUT_APPROVE" ]; then
        echo "The approval is not the full id of this head, $AUDIT_HEAD, or of the one change that it merges."
    fi
    [ -z "$INPUT_SINCE" ] || arguments+=("--since=$INPUT_SINCE")
    while read -r argument; do
        [ -z "$argument" ] || arguments+=("$argument")
    done <<<"${INPUT_ARGUMENTS//$'\r'/}"

    # The runner obeys commands that it finds in a step's output, which here holds text from the change.
    pause=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
    echo "::stop-commands::$pause"
    run_pinproof audit "${arguments[@]}" 2>&1 || code=$?
    run_pinproof cache prune --older-than 7days 2>&1 || true
    printf '\n::%s::\n' "$pause"

    # An exit code counts only with evidence: --dry-run ends in 0 too.
    if [ -f "$folder/evidence.json" ]; then
        case $code in
        0) verdict=clear ;;
        1) verdict=blocked ;;
        3) verdict=inconclusive ;;
        4) verdict=pending ;;
        esac
    fi
    output verdict "$verdict"
    output exit-code "$code"
    output folder "$folder"
    if [ "$verdict" = error ]; then
        echo "## ⚠️ pinproof gave no verdict. The job's log says why." >>"$GITHUB_STEP_SUMMARY"
        fail "there is no verdict; the log above says why"
    fi
    cat "$folder/comment.md" >>"$GITHUB_STEP_SUMMARY"
    [ "$verdict" = clear ] || echo "::error title=pinproof::the verdict is $verdict; see the job's summary"
    exit "$code"
}

case ${1:-} in
plan | build | audit) "$1" ;;
*) fail "usage: action.sh plan | build | audit" ;;
esac
