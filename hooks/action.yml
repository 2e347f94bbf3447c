name: prereg
description: >-
  Verify the repository's preregistered studies, and a pull request before it is merged.
  Needs a checkout.
inputs:
  squash:
    description: >-
      Whether pull requests may be squashed here.
      If so, one fails when a squash would change the verdict.
    default: "true"
  strict:
    description: Pass only studies whose verdict is `verified`.
    default: "false"
  expect:
    description: Fingerprints that the studies must have, separated by white space.
    default: ""
  signers:
    description: Public keys that are known to be the authors', one a line.
    default: ""
  beacon-info:
    description: The JSON that describes each further beacon chain to trust.
    default: ""
runs:
  using: composite
  steps:
    - name: Fetch all history, and the tags as they were signed
      shell: bash
      run: |
        deepen=
        if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
          deepen=--unshallow
        fi
        git fetch --quiet --force ${deepen:+"$deepen"} origin \
          '+refs/heads/*:refs/remotes/origin/*' '+refs/tags/*:refs/tags/*'
    - id: python
      uses: actions/setup-python@v7
      with:
        python-version: "3.12"
        update-environment: false
    - name: Install prereg
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      # -I, so that no file of the pull request can stand in for a module.
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/prereg"
        "$RUNNER_TEMP/prereg/bin/python" -I -m pip install --quiet "$GITHUB_ACTION_PATH/.."
    - name: Verify
      shell: bash
      env:
        INPUT_SQUASH: ${{ inputs.squash }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_EXPECT: ${{ inputs.expect }}
        INPUT_SIGNERS: ${{ inputs.signers }}
        INPUT_BEACON_INFO: ${{ inputs.beacon-info }}
        HEAD_REPOSITORY: ${{ github.event.pull_request.head.repo.clone_url }}
      run: |
        "$RUNNER_TEMP/prereg/bin/python" -I -m prereg.cli.action
