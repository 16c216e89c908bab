# Put flapwatch.toml and a states/ folder beside this file, then:
#   FLAPWATCH_API_TOKEN=... docker compose -f deploy/compose.yaml up
name: flapwatch

services:
  flapwatch:
    build: ..
    image: flapwatch
    restart: unless-stopped
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    ports: ["127.0.0.1:8080:8080"]
    environment:
      FLAPWATCH_API_TOKEN: ${FLAPWATCH_API_TOKEN:?set FLAPWATCH_API_TOKEN to a long random string}
      GOOGLE_OAUTH_ACCESS_TOKEN:
      SLACK_WEBHOOK_URL:
      WEBHOOK_SECRET:
      # GOOGLE_APPLICATION_CREDENTIALS: /etc/flapwatch/google.json
    volumes:
      - data:/data
      - ./flapwatch.toml:/etc/flapwatch/flapwatch.toml:ro
      - ./states:/etc/flapwatch/states:ro
      # - ./google.json:/etc/flapwatch/google.json:ro
    tmpfs: [/tmp]

volumes:
  data:
