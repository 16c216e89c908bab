# Server-side repos.yaml. Each project's name is that of its watched state. The server needs flapwatch, with
# FLAPWATCH_SERVER and FLAPWATCH_READ_TOKEN in its environment.
workflows:
  default:
    plan:
      steps:
        - init
        - plan
        - show
        - run: flapwatch check "$SHOWFILE" --as "$PROJECT_NAME" --source "$DIR"
