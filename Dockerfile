FROM debian:12 AS build
RUN apt-get update && apt-get install --yes --no-install-recommends make
WORKDIR /src
COPY . .
RUN make package

FROM debian:12-slim
RUN --mount=from=build,source=/src/build,target=/build \
  apt-get update && apt-get install --yes --no-install-recommends /build/fovea_*.deb \
  && rm -rf /var/lib/apt/lists/* \
  && useradd --system --create-home --home-dir /models fovea
USER fovea
# A published port reaches only this address. Without a key, the server still checks each request's Host.
ENV HF_HOME=/models LLAMA_ARG_HOST=0.0.0.0 LLAMA_ARG_HF_REPO=HuggingFaceTB/SmolVLM-256M-Instruct
VOLUME /models
EXPOSE 8080
ENTRYPOINT ["fovea"]
CMD ["serve"]
