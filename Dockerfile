FROM debian:12 AS build
RUN apt-get update && apt-get install --yes --no-install-recommends make
WORKDIR /src
COPY . .
RUN make package

FROM debian:12-slim
COPY --from=build /src/build/fovea_*.deb /tmp/
RUN apt-get update && apt-get install --yes --no-install-recommends /tmp/fovea_*.deb fonts-urw-base35 \
  && rm -rf /var/lib/apt/lists/* /tmp/fovea_*.deb \
  && useradd --system --create-home --home-dir /models fovea
USER fovea
ENV HF_HOME=/models LLAMA_ARG_HOST=0.0.0.0
VOLUME /models
EXPOSE 8080
ENTRYPOINT ["fovea"]
CMD ["serve", "--model", "HuggingFaceTB/SmolVLM-256M-Instruct"]
