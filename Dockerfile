# The compiler runs on the builder's own platform, so no other needs emulating.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION
RUN CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH go build -trimpath -buildvcs=false \
    -ldflags="-s -w -X github.com/stampede/stampede/internal/cli.linkedVersion=$VERSION" \
    -o /image/stampede .
# Any user may write in these, so that --user works.
RUN mkdir -m 1777 /image/tmp /image/work

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /image/ /
# Kubernetes can check runAsNonRoot only against a number.
USER 65532:65532
WORKDIR /work
ENTRYPOINT ["/stampede"]
