FROM rust:1.96-bookworm AS build
RUN rustup target add wasm32-unknown-unknown
WORKDIR /source
COPY . .
RUN cargo build --locked --release --package beeuni --package caldera

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates git procps tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --no-create-home beeuni \
    && install --directory --owner beeuni --mode 700 /data
COPY --from=build /source/target/release/beeuni /source/target/release/caldera /usr/local/bin/
USER 10001
ENV BEEUNI_DATA=/data BEEUNI_LISTEN=0.0.0.0:4747
VOLUME /data
EXPOSE 4747
ENTRYPOINT ["beeuni"]
CMD ["serve"]
