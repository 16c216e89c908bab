# Judges the plans of all the Terragrunt units under live/ together, in one comment. The state of live/PATH must be watched
# as live/PATH, as a [[state]] named "live" with a pattern does. The runner needs terraform, terragrunt and flapwatch.
name: IAM check
on: pull_request

permissions:
  contents: read
  pull-requests: write

jobs:
  check:
    runs-on: ubuntu-latest
    env:
      FLAPWATCH_SERVER: ${{ vars.FLAPWATCH_SERVER }}
      FLAPWATCH_READ_TOKEN: ${{ secrets.FLAPWATCH_READ_TOKEN }}
    steps:
      - uses: actions/checkout@v5
      - name: Plan and check
        shell: bash
        run: |
          terragrunt run --all --non-interactive --working-dir live \
            --out-dir "$RUNNER_TEMP/plans" --json-out-dir "$RUNNER_TEMP/json" -- plan
          plans=()
          while IFS= read -r unit; do
            plans+=(--plan "live/$unit=$RUNNER_TEMP/json/$unit/tfplan.json" --source "live/$unit=live/$unit")
          done < <(find "$RUNNER_TEMP/json" -name tfplan.json -printf '%P\n' | sed 's|/tfplan.json$||')
          flapwatch check "${plans[@]}" --format markdown > comment.md
      - name: Comment
        if: ${{ !cancelled() && hashFiles('comment.md') != '' }}
        env:
          GH_TOKEN: ${{ github.token }}
          PR: ${{ github.event.pull_request.number }}
          GH_REPO: ${{ github.repository }}
          # Other workflows comment as the same user, so this one finds its own comment by this line.
          MARKER: "<!-- flapwatch: ${{ github.workflow }} -->"
        run: |
          ours='[.comments[] | select(.viewerDidAuthor and (.body | startswith(env.MARKER)))][-1].url // ""'
          url=$(gh pr view "$PR" --json comments --jq "$ours")
          body=$(echo "$MARKER"; cat comment.md)
          if [ -n "$url" ]; then
            gh api --silent --method PATCH "repos/$GH_REPO/issues/comments/${url##*-}" --raw-field body="$body"
          else
            gh pr comment "$PR" --body "$body"
          fi
