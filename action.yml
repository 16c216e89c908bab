name: flapwatch
description: Finds Terraform resources that fight over IAM grants, and annotates their lines

inputs:
  command:
    description: "`lint` for the code alone, or `check` for a plan"
    default: lint
  arguments:
    description: More arguments, one a line
    default: ""
  version:
    description: The release to run, such as v0.1.0. Left out, it is the one that `uses` names
    default: ""

runs:
  using: composite
  steps:
    - name: Get flapwatch
      shell: bash
      env:
        GH_TOKEN: ${{ github.token }}
        GH_REPO: ${{ github.action_repository }}
        VERSION: ${{ inputs.version || github.action_ref }}
      run: |
        command -v flapwatch && exit 0
        case "$RUNNER_OS $RUNNER_ARCH" in
          "Linux X64") target=x86_64-unknown-linux-gnu ;;
          "Linux ARM64") target=aarch64-unknown-linux-gnu ;;
          "macOS ARM64") target=aarch64-apple-darwin ;;
          *) echo "::error::There is no release for $RUNNER_OS $RUNNER_ARCH."; exit 1 ;;
        esac
        cd "$(mktemp -d "$RUNNER_TEMP/flapwatch.XXXXXX")"
        gh release download "$VERSION" --pattern "flapwatch-$target.tar.gz" --pattern SHA256SUMS
        shasum --algorithm 256 --check --ignore-missing SHA256SUMS
        tar -xzf "flapwatch-$target.tar.gz" flapwatch
        pwd >> "$GITHUB_PATH"
    - name: Run flapwatch
      shell: bash
      env:
        COMMAND: ${{ inputs.command }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        set -- "$COMMAND" --format github
        while IFS= read -r argument; do
          [ -z "$argument" ] || set -- "$@" "$argument"
        done <<< "$ARGUMENTS"
        flapwatch "$@"
