# Reproduce a pull request, and say whether its change is real.
name: review

on: pull_request

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: review-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  review:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    defaults:
      run:
        shell: bash  # named, so that a pipe fails when any part of it does
    env:
      # The checkout is the pull request's merge commit, also in a rerun. Its first parent is the
      # base as it was then, and the base branch may have moved on since.
      BASE: HEAD^1
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false

      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
          cache: pip
          cache-dependency-path: constraints.txt

      # A pin on a private git URL needs git's credentials for it in this step.
      - name: Install
        id: install
        run: |
          make install
          echo "$PWD/.venv/bin" >> "$GITHUB_PATH"

      # A private remote needs its credentials here and in the next two steps, under `env`.
      - name: Pull, if there is a remote
        run: |
          if remote=$(dvc config core.remote 2>/dev/null); then
            scheme=$(dvc config "remote.$remote.url" | cut -d : -f 1)
            case "$scheme" in  # these need a plug-in, which has the scheme's name
              s3|gs|azure|gdrive|oss|ssh|hdfs|webhdfs|webdav|webdavs)
                python -m pip install --quiet --constraint constraints.txt "dvc[${scheme/webdavs/webdav}]"
            esac
            dvc pull --allow-missing || echo "Not all of it could be pulled. The rest is rebuilt."
          fi

      # A study whose data cannot be had here fails this step, unless you add --exempt STUDY.
      - name: Reproduce, and compare with the committed metrics
        run: tabstudy verify | tee "$RUNNER_TEMP/verify.md"

      - name: Review
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: |
          status=0
          {
            echo "<!-- tabstudy review -->"
            # Add --fail-on-worse to block a pull request whose champion is worse in any metric.
            tabstudy review "$BASE" || { status=$?; echo "The review failed. The job's log says why."; }
            echo
            cat "$RUNNER_TEMP/verify.md"
            printf '\n<details><summary>dvc metrics diff</summary>\n\n'
            dvc metrics diff --md "$BASE"
            printf '\n</details>\n'
          } > "$RUNNER_TEMP/review.md"
          cat "$RUNNER_TEMP/review.md" >> "$GITHUB_STEP_SUMMARY"
          exit "$status"

      # The token of a fork's or Dependabot's pull request cannot write. They have the job summary.
      - name: Comment
        if: >-
          ${{ !cancelled() && steps.install.outcome == 'success'
          && github.event.pull_request.head.repo.full_name == github.repository
          && github.actor != 'dependabot[bot]' }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          issues="repos/$GITHUB_REPOSITORY/issues"
          head -c 65000 "$RUNNER_TEMP/review.md" > "$RUNNER_TEMP/comment.md"  # GitHub's limit
          ours='.[] | select(.user.login == "github-actions[bot]" and (.body | startswith("<!-- tabstudy review -->"))) | .id'
          id=$(gh api --paginate "$issues/$NUMBER/comments" --jq "$ours" | tail -n 1)
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "$issues/comments/$id" --field "body=@$RUNNER_TEMP/comment.md"
          else
            gh api --silent "$issues/$NUMBER/comments" --field "body=@$RUNNER_TEMP/comment.md"
          fi
