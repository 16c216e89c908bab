# Three replicas on PostgreSQL, on ports 8080 to 8082:
#   FLAPWATCH_API_TOKEN=... PGPASSWORD=... docker compose -f deploy/compose.yaml -f deploy/compose.postgres.yaml up
services:
  flapwatch:
    deploy: { replicas: 3 }
    ports: !override ["127.0.0.1:8080-8082:8080"]
    environment:
      FLAPWATCH_DATABASE: postgres://flapwatch@postgres/flapwatch
      PGPASSWORD: ${PGPASSWORD:?set PGPASSWORD to a long random string}
    depends_on:
      postgres: { condition: service_healthy }

  postgres:
    image: docker.io/library/postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: flapwatch
      POSTGRES_PASSWORD: ${PGPASSWORD:?set PGPASSWORD to a long random string}
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=flapwatch]
      interval: 2s
      retries: 30
    volumes: ["postgres:/var/lib/postgresql/data"]

volumes:
  postgres:
