name: varspec
description: Fail a job when a framework's variables and parameters behave differently from its baseline.
branding:
  icon: check-square
  color: green

inputs:
  adapter:
    description: A name from `varspec adapters`, module:Class, or path/to/file.py[:Class].
    required: true
  baseline:
    description: The baseline file. Without one, any breach of a MUST fails the job.
    default: ""
  allow-fixed:
    description: Only warn of a known finding that is gone (true or false).
    default: "false"
  args:
    description: More options of `varspec run`. They are split as a shell would, and never expanded.
    default: ""
  cache:
    description: Keep the kernels that JAX or tinygrad compile, from one job to the next (true or false).
    default: "true"
  python:
    description: The Python that the framework is installed in.
    default: python
  working-directory:
    description: The folder to run in, and to find the adapter and the baseline from.
    default: "."

outputs:
  exit-status:
    description: 0 green, 1 red, 2 a wrong call or set-up, 3 an incomplete run.
    value: ${{ steps.gate.outputs.exit-status }}
  results:
    description: A folder with report.json, report.html, report.md, junit.xml and reproducers/.
    value: ${{ steps.gate.outputs.results }}

# Inputs reach the scripts through `env` alone, so that no value can become code.
runs:
  using: composite
  steps:
    - id: install
      name: Install varspec
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PYTHON: ${{ inputs.python }}
      run: |
        if ! "$PYTHON" -m pip --version >/dev/null 2>&1 && command -v uv >/dev/null; then
          uv pip install --quiet --python "$PYTHON" "$GITHUB_ACTION_PATH"  # uv's venvs have no pip
        else
          "$PYTHON" -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
        fi

    - id: cache
      name: Keep compiled kernels
      if: inputs.cache == 'true'
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/varspec-cache
        # Only the first job to end could save under a key that the jobs of a matrix share.
        key: varspec-${{ runner.os }}-${{ inputs.adapter }}-${{ github.job }}-${{ strategy.job-index }}-${{ github.run_id }}
        restore-keys: varspec-${{ runner.os }}-${{ inputs.adapter }}-${{ github.job }}-${{ strategy.job-index }}-

    - id: gate
      name: Run the gate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        PYTHON: ${{ inputs.python }}
        ADAPTER: ${{ inputs.adapter }}
        BASELINE: ${{ inputs.baseline }}
        ALLOW_FIXED: ${{ inputs.allow-fixed }}
        ARGS: ${{ inputs.args }}
        CACHE: ${{ inputs.cache }}
      run: |
        finish() {
          echo "exit-status=$1" >>"$GITHUB_OUTPUT"
          exit "$1"
        }
        refuse() {
          echo "::error title=varspec::$1"
          finish 2
        }

        results=$(mktemp -d "$RUNNER_TEMP/varspec.XXXXXX")
        echo "results=$results" >>"$GITHUB_OUTPUT"
        options=(
          --github --markdown "$results/report.md" --html "$results/report.html"
          --json "$results/report.json" --junit "$results/junit.xml"
          --repro-dir "$results/reproducers"
        )

        # GitHub does not enforce `required`.
        [[ -n $ADAPTER ]] || refuse "the input adapter is empty: name one, as torch"
        [[ -z $BASELINE ]] || options+=(--baseline "$BASELINE")
        case $ALLOW_FIXED in
          true) options+=(--allow-fixed) ;;
          false | "") ;;
          *) refuse "the input allow-fixed is neither true nor false" ;;
        esac
        case $CACHE in
          true) mkdir -p "$RUNNER_TEMP/varspec-cache" && options+=(--cache-dir "$RUNNER_TEMP/varspec-cache") ;;
          false | "") ;;
          *) refuse "the input cache is neither true nor false" ;;
        esac
        split='import os, shlex; print(*shlex.split(os.environ["ARGS"]), sep="\0", end="\0")'
        "$PYTHON" -I -c "$split" >"$results/args" 2>/dev/null ||
          refuse "the input args cannot be split: close its quotes"
        while IFS= read -r -d '' word; do
          [[ -z $word ]] || options+=("$word")
        done <"$results/args"
        rm "$results/args"

        status=0
        "$PYTHON" -m varspec run "${options[@]}" -- "$ADAPTER" || status=$?
        # Python exits 1 if it lacks varspec, and `--help` exits 0. Neither is a verdict.
        if ((status <= 1)) && [[ -z $(ls "$results") ]]; then
          refuse "nothing was judged: check the inputs python and args"
        fi
        if [[ -f $results/report.md ]]; then
          cat "$results/report.md"
          if ((status == 1)) && [[ -n $BASELINE ]]; then
            printf '\n%s\n' "To accept this very run, download its \`report.json\` and give it to \`varspec accept\`."
          fi
        else
          echo "varspec wrote no report (exit status $status). The step's log gives the cause."
        fi >>"$GITHUB_STEP_SUMMARY"
        finish "$status"
