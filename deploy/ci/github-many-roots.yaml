# Judges the plans of all the root modules under roots/ together, in one comment. The state of roots/NAME must be watched
# as NAME. The runner needs terraform and flapwatch.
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
          plans=()
          for root in roots/*/; do
            state=$(basename "$root")
            terraform -chdir="$root" init -input=false
            terraform -chdir="$root" plan -input=false -out=plan.bin
            terraform -chdir="$root" show -json plan.bin > "$root/plan.json"
            plans+=(--plan "$state=$root/plan.json" --source "$state=$root")
          done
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
