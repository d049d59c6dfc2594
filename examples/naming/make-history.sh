#!/bin/sh
# Makes a repository with the example's three commits, tagged G0, G1 and G2.
set -eu
example=$(cd "$(dirname "$0")" && pwd)
git init --quiet --initial-branch main "${1:?usage: make-history.sh FOLDER}"
cd "$1"

commit() {
    git add --all
    git -c user.name=example -c user.email=example@example.invalid commit --quiet --message "$2"
    git tag "$1"
}

cp -R "$example/g0/." .
commit G0 "Name the native libraries inside the service"
cp -R "$example/g1/." .
commit G1 "Move the naming into a class of its own"
git apply "$example/g2.patch"
commit G2 "Rank the CPU variants on Linux arm64"
