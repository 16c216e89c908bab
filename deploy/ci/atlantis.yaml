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
          mapfile -t plans < <(cat "$notes"/*.args)
          flapwatch check "${plans[@]}" --format markdown > "$notes/comment.md"
          verdict=$?
          gh pr comment "$PULL_NUM" --repo "$BASE_REPO_OWNER/$BASE_REPO_NAME" \
            --body-file "$notes/comment.md" --edit-last --create-if-none
          exit $verdict

workflows:
  default:
    plan:
      steps:
        - init
        - plan
        - show
        - run: |
            notes="/tmp/flapwatch/$BASE_REPO_OWNER/$BASE_REPO_NAME/$PULL_NUM/$HEAD_COMMIT"
            mkdir -p "$notes"
            printf '%s\n' --plan "$PROJECT_NAME=$SHOWFILE" --source "$PROJECT_NAME=$DIR" \
              > "$notes/$(echo "$PROJECT_NAME" | tr / _).args"
