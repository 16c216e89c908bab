# Refuses a pull request that starts an IAM fight, and says why in a comment. The runner needs terraform and flapwatch.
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
      - name: Plan
        run: |
          terraform init -input=false
          terraform plan -input=false -out=plan.bin
          terraform show -json plan.bin > plan.json
      - name: Check
        run: flapwatch check plan.json --as app --source . --format markdown > comment.md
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
