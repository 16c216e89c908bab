ARG BUILD_IMAGE=docker.io/library/rust:1.95-slim-bookworm
ARG RUNTIME_IMAGE=gcr.io/distroless/cc-debian12:nonroot

FROM ${BUILD_IMAGE} AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked && mkdir -p /out/data && cp target/release/flapwatch /out/

FROM ${RUNTIME_IMAGE}
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=build /out/flapwatch /usr/local/bin/flapwatch
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
WORKDIR /data
VOLUME /data
# With a heap for each thread, what one of them frees is of no use to the others.
ENV MALLOC_ARENA_MAX=1
ENV FLAPWATCH_LISTEN=0.0.0.0:8080 FLAPWATCH_DATABASE=sqlite:///data/flapwatch.db
EXPOSE 8080
HEALTHCHECK --interval=30s --timeout=5s --start-period=10s CMD ["/usr/local/bin/flapwatch", "health"]
ENTRYPOINT ["/usr/local/bin/flapwatch"]
CMD ["serve", "--config", "/etc/flapwatch/flapwatch.toml"]
