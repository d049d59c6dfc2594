name: pinproof
description: Audit a pull request's exact head, and fail unless the verdict is clear.

inputs:
  arguments:
    description: More arguments for `pinproof audit`, one on each line.
    default: ""
  auditor:
    description: The name that the evidence gives for whoever ran the audit.
    default: github-actions
  approve:
    description: The full id of the head commit whose acceptances and changes to its own checks have been reviewed.
    default: ""
  since:
    description: The evidence.json of an earlier audit, outside the workspace.
    default: ""
  artifact:
    description: The name under which the output folder is uploaded.
    default: pinproof
  token:
    description: Used for the checkout alone, and not kept.
    default: ${{ github.token }}

outputs:
  verdict:
    description: clear, blocked, inconclusive or pending; skipped if there is nothing to audit; error if there is no verdict.
    value: ${{ steps.audit.outputs.verdict }}
  exit-code:
    description: pinproof's exit code.
    value: ${{ steps.audit.outputs.exit-code }}
  head:
    description: The commit that was audited.
    value: ${{ steps.plan.outputs.head }}
  folder:
    description: The output folder, with evidence.json and the reports.
    value: ${{ steps.audit.outputs.folder }}

runs:
  using: composite
  steps:
    - name: Check the event
      id: plan
      shell: bash
      run: '"$GITHUB_ACTION_PATH/.github/action.sh" plan'
      env:
        EVENT_HEAD: ${{ github.event.pull_request.head.sha }}
        EVENT_HEAD_REPOSITORY: ${{ github.event.pull_request.head.repo.full_name }}

    # pinproof is built and saved before any code under review is on the machine.
    - name: Restore pinproof
      id: program
      uses: actions/cache/restore@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
      with:
        path: ${{ runner.temp }}/pinproof/bin
        key: pinproof-program-${{ steps.plan.outputs.version }}

    - name: Build pinproof
      if: steps.program.outputs.cache-hit != 'true'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/.github/action.sh" build'

    - name: Save pinproof
      if: steps.program.outputs.cache-hit != 'true' && steps.plan.outputs.saves == 'true'
      uses: actions/cache/save@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
      with:
        path: ${{ runner.temp }}/pinproof/bin
        key: pinproof-program-${{ steps.plan.outputs.version }}

    - name: Restore builds and results
      id: cache
      uses: actions/cache/restore@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
      with:
        path: ${{ runner.temp }}/pinproof/cache
        key: pinproof-cache-${{ steps.plan.outputs.version }}-${{ github.job }}-${{ steps.plan.outputs.head }}
        restore-keys: pinproof-cache-${{ steps.plan.outputs.version }}-${{ github.job }}-

    - name: Check out the head
      uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
      with:
        ref: ${{ steps.plan.outputs.head }}
        fetch-depth: 0
        submodules: recursive
        persist-credentials: false
        token: ${{ inputs.token }}

    - name: Audit
      id: audit
      shell: bash
      run: '"$GITHUB_ACTION_PATH/.github/action.sh" audit'
      env:
        AUDIT_HEAD: ${{ steps.plan.outputs.head }}
        EVENT_TARGET: ${{ github.base_ref || github.event.merge_group.base_ref || github.event.repository.default_branch }}
        EVENT_BEFORE: ${{ github.event.before }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_AUDITOR: ${{ inputs.auditor }}
        INPUT_APPROVE: ${{ inputs.approve }}
        INPUT_SINCE: ${{ inputs.since }}

    - name: Upload the evidence
      if: ${{ !cancelled() && steps.audit.outputs.folder != '' }}
      uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.audit.outputs.folder }}
        overwrite: true
        if-no-files-found: ignore

    - name: Save builds and results
      if: >-
        !cancelled() && steps.plan.outputs.saves == 'true' && steps.audit.outputs.folder != ''
        && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@cdf6c1fa76f9f475f3d7449005a359c84ca0f306 # v5.0.3
      with:
        path: ${{ runner.temp }}/pinproof/cache
        key: ${{ steps.cache.outputs.cache-primary-key }}
