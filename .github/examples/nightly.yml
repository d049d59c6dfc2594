# Copy this to .github/workflows/, and name the repository and commit of pinproof that you trust.
name: Nightly fuzzing

on:
  schedule:
    - cron: "17 1 * * *"
  workflow_dispatch:

permissions:
  contents: read

# Each night starts from the state that the last one left.
concurrency:
  group: nightly-fuzzing

env:
  PINPROOF_REPOSITORY: https://github.com/OWNER/pinproof
  PINPROOF_COMMIT: COMMIT
  PINPROOF_CACHE_DIR: /tmp/night/cache
  PINPROOF: /tmp/night/bin/pinproof
  STATE: /tmp/night/state

jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/cache/restore@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
        with:
          path: /tmp/night
          key: nightly-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: nightly-
      - run: cargo install --locked --git "$PINPROOF_REPOSITORY" --rev "$PINPROOF_COMMIT" --root /tmp/night pinproof
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          fetch-depth: 0 # last night's head is the base
          submodules: recursive
          persist-credentials: false
      - run: sudo apt-get update && sudo apt-get install --yes clang libclang-rt-dev ninja-build
      - name: Build the probes once
        # 3 is a head that does not build. The shards then give evidence that says so.
        run: |
          "$PINPROOF" fuzz --state "$STATE" --build-only || [ $? = 3 ]
          tar --create --file "$RUNNER_TEMP/night.tar" --directory /tmp night
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        with:
          name: night
          path: ${{ runner.temp }}/night.tar
          overwrite: true
          retention-days: 2

  fuzz:
    needs: build
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          fetch-depth: 0 # last night's head is the base
          submodules: recursive
          persist-credentials: false
      - run: sudo apt-get update && sudo apt-get install --yes clang libclang-rt-dev ninja-build
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with:
          name: night
          path: ${{ runner.temp }}
      - run: tar --extract --file "$RUNNER_TEMP/night.tar" --directory /tmp
      - name: Fuzz
        # A shard that has run to its end exits with 1 or 3. Only the merge has a verdict.
        # What is on this branch has been reviewed, so its acceptances count.
        run: |
          "$PINPROOF" fuzz --state "$STATE" --approve "$GITHUB_SHA" --time 4h --shard "$SHARD" --out /tmp/shard ||
            [[ $? = [13] ]]
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
      - uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        with:
          name: shard-${{ matrix.shard }}
          path: /tmp/shard
          overwrite: true
          retention-days: 2

  merge:
    needs: fuzz
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          fetch-depth: 0 # last night's head is the base
          submodules: recursive
          persist-credentials: false
      - run: sudo apt-get update && sudo apt-get install --yes clang libclang-rt-dev ninja-build
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with:
          name: night
          path: ${{ runner.temp }}
      - run: tar --extract --file "$RUNNER_TEMP/night.tar" --directory /tmp
      - uses: actions/download-artifact@37930b1c2abaa49bbe596cd826c3c89aef350131 # v7.0.0
        with:
          pattern: shard-*
          path: /tmp/shards
      - name: Merge, and hold the night against the memory
        run: |
          code=0
          "$PINPROOF" merge /tmp/shards/* --state "$STATE" --out /tmp/merged || code=$?
          "$PINPROOF" cache prune --older-than 3days
          [ ! -f /tmp/merged/comment.md ] || cat /tmp/merged/comment.md >>"$GITHUB_STEP_SUMMARY"
          exit "$code"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
        with:
          name: evidence
          path: /tmp/merged
          overwrite: true
          if-no-files-found: ignore
      - if: ${{ !cancelled() }}
        uses: actions/cache/save@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
        with:
          path: /tmp/night
          key: nightly-${{ github.run_id }}-${{ github.run_attempt }}
