# Copy this to .github/workflows/, and name the repository and commit of pinproof that you trust.
name: Audit

on:
  pull_request:
    types: [opened, synchronize, reopened, edited] # `edited` covers a change of the target branch
  merge_group:
  push:
    branches: [main] # fills the cache that every pull request starts from

permissions:
  contents: read

concurrency:
  group: audit-${{ github.event.pull_request.number || github.sha }}
  cancel-in-progress: true

jobs:
  audit:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: OWNER/pinproof@COMMIT
        with:
          # After reviewing a pull request's acceptances, set this variable to its head's full id and run the job again.
          approve: ${{ vars.PINPROOF_APPROVE }}
