# Server-side repos.yaml. Each project's name is that of its watched state. The server needs flapwatch and gh, with
# FLAPWATCH_SERVER, FLAPWATCH_READ_TOKEN and GH_TOKEN in its environment.
#
# Each project notes where its plan is. A hook then judges all the plans of the commit together, and writes one comment.
# A hook cannot stop an apply: to have it do so, make the hook's commit status a required one, and require `mergeable`.
repos:
  - id: /.*/
    post_workflow_hooks:
      - description: IAM check
        commands: plan
        shell: bash
        run: |
          notes="/tmp/flapwatch/$BASE_REPO_OWNER/$BASE_REPO_NAME/$PULL_NUM/$HEAD_COMMIT"
          [ -d "$notes" ] || exit 0
          unplanned=$(cat "$notes"/*.unplanned 2> /dev/null || true)
          if [ -n "$unplanned" ]; then
            printf '## flapwatch: no verdict\n\nThese projects have no plan:\n\n%s\n' "$unplanned" > "$notes/comment.md"
            verdict=1
          else
            mapfile -t plans < <(cat "$notes"/*.args)
            flapwatch check "${plans[@]}" --format markdown > "$notes/comment.md" && verdict=0 || verdict=$?
          fi
          # Atlantis's own comments come from the same user, so this finds its comment by a marker.
          export GH_REPO="$BASE_REPO_OWNER/$BASE_REPO_NAME" MARKER="<!-- flapwatch -->"
          ours='[.comments[] | select(.viewerDidAuthor and (.body | startswith(env.MARKER)))][-1].url // ""'
          url=$(gh pr view "$PULL_NUM" --json comments --jq "$ours")
          body=$(echo "$MARKER"; cat "$notes/comment.md")
          if [ -n "$url" ]; then
            gh api --silent --method PATCH "repos/$GH_REPO/issues/comments/${url##*-}" --raw-field body="$body"
          else
            gh pr comment "$PULL_NUM" --body "$body"
          fi
          exit $verdict

workflows:
  default:
    plan:
      steps:
        # If a later step fails, this note stays, and the hook fails too.
        - run: |
            notes="/tmp/flapwatch/$BASE_REPO_OWNER/$BASE_REPO_NAME/$PULL_NUM/$HEAD_COMMIT"
            mkdir -p "$notes"
            echo "- $PROJECT_NAME" > "$notes/$(echo "$PROJECT_NAME" | tr / _).unplanned"
        - init
        - plan
        - show
        - run: |
            notes="/tmp/flapwatch/$BASE_REPO_OWNER/$BASE_REPO_NAME/$PULL_NUM/$HEAD_COMMIT"
            note="$notes/$(echo "$PROJECT_NAME" | tr / _)"
            printf '%s\n' --plan "$PROJECT_NAME=$SHOWFILE" --source "$PROJECT_NAME=$DIR" > "$note.args"
            rm "$note.unplanned"
