# Two targets: "minimal" for initContainers, and "drop-in" to replace Consul's image.
ARG GO_IMAGE=golang:1.26
# Any default version would be a downgrade for somebody. This name never resolves, and the error quotes it.
ARG CONSUL_IMAGE=name-your-consul.invalid/with-build-arg/consul_image

# Go cross-compiles and no other stage runs a command, so no platform needs emulation.
FROM --platform=$BUILDPLATFORM ${GO_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS
ARG TARGETARCH
ARG VERSION=dev
ARG COMMIT=unknown
RUN GOOS=$TARGETOS GOARCH=$TARGETARCH sh packaging/build.sh -o /out/consul-init \
 && go run ./packaging/licenses -binary /out/consul-init -version "$VERSION" -out /out/licenses \
 && mkdir /out/drop-in \
 && cp /out/consul-init /out/drop-in/docker-entrypoint.sh \
 && ln -s docker-entrypoint.sh /out/drop-in/consul-init

# The platform is spelled out because Podman 4.3 would keep that of the stage above.
FROM --platform=$TARGETPLATFORM ${CONSUL_IMAGE} AS drop-in
COPY --from=build /out/drop-in/ /usr/local/bin/
COPY --from=build /out/licenses/ /usr/share/licenses/consul-init/
# The replaced script got dumb-init from its #! line.
ENTRYPOINT ["dumb-init", "--", "docker-entrypoint.sh"]
# Setting ENTRYPOINT clears the base's CMD.
CMD ["agent", "-dev", "-client", "0.0.0.0"]

FROM scratch AS minimal
COPY --from=build /out/consul-init /consul-init
COPY --from=build /out/licenses/ /usr/share/licenses/consul-init/
# Numeric, so that Kubernetes can verify runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["/consul-init"]
