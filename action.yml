name: tracegate
description: Gate a kernel or its tracers on their cost, or validate probes, in QEMU guests.

inputs:
  command:
    description: run, validate or merge.
    default: run
  arguments:
    description: What follows the command, quoted as in a shell. Patterns and variables are not expanded.
    default: --kernel debian:6.12
  out:
    description: The folder for the reports.
    default: tracegate-reports
  artifact:
    description: The name under which the reports are uploaded; empty for none. Each job needs its own.
    default: tracegate-reports
  archive:
    description: The path or URL of the relocatable archive, to use in place of building tracegate.
    default: ''
  sha256:
    description: The archive's checksum. A URL must have one.
    default: ''

outputs:
  verdict:
    description: pass, fail, incomplete, or refused for bad input.
    value: ${{ steps.gate.outputs.verdict }}

runs:
  using: composite
  steps:
    - name: Choose the cache
      id: cache
      shell: bash
      run: |
        echo "folder=$RUNNER_TEMP/tracegate-cache" >>"$GITHUB_OUTPUT"
        echo "week=$(date -u +%G-%V)" >>"$GITHUB_OUTPUT"

    # A cache is never updated, so the key changes each week, and the last one is the start of the next.
    - name: Restore kernels, snapshots and compiled objects
      id: restore
      uses: actions/cache/restore@v4
      with:
        path: ${{ steps.cache.outputs.folder }}
        key: tracegate-${{ inputs.artifact }}-${{ steps.cache.outputs.week }}
        restore-keys: |
          tracegate-${{ inputs.artifact }}-
          tracegate-

    - name: Build or unpack tracegate
      id: get
      shell: bash
      env:
        CCACHE_DIR: ${{ steps.cache.outputs.folder }}/ccache
        TRACEGATE_ARCHIVE: ${{ inputs.archive }}
        TRACEGATE_ARCHIVE_SHA256: ${{ inputs.sha256 }}
      run: |
        program=$("$GITHUB_ACTION_PATH/ci/get-tracegate" "$RUNNER_TEMP")
        echo "program=$program" >>"$GITHUB_OUTPUT"

    - name: Run tracegate
      id: gate
      shell: bash
      env:
        TRACEGATE: ${{ steps.get.outputs.program }}
        TRACEGATE_CACHE: ${{ steps.cache.outputs.folder }}/tracegate
        TRACEGATE_CACHE_SIZE: 2GiB
        GATE_COMMAND: ${{ inputs.command }}
        GATE_ARGUMENTS: ${{ inputs.arguments }}
        GATE_OUT: ${{ inputs.out }}
      run: '"$GITHUB_ACTION_PATH/ci/github-step"'

    - name: Save the cache, whatever the verdict
      if: ${{ !cancelled() && steps.restore.outputs.cache-hit != 'true' }}
      uses: actions/cache/save@v4
      with:
        path: ${{ steps.cache.outputs.folder }}
        key: ${{ steps.restore.outputs.cache-primary-key }}

    - name: Upload the reports
      if: ${{ !cancelled() && inputs.artifact != '' }}
      uses: actions/upload-artifact@v6
      with:
        name: ${{ inputs.artifact }}
        path: ${{ inputs.out }}
