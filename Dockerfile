ARG GO_IMAGE=docker.io/library/golang:1.26

FROM ${GO_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=unknown
RUN make build VERSION="${VERSION}" && mkdir -p /empty/tmp && chmod 1777 /empty/tmp

FROM scratch
COPY --from=build /empty/ /
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /usr/local/go/lib/time/zoneinfo.zip /usr/share/zoneinfo.zip
COPY --from=build /src/connect /usr/local/bin/connect
ENV PATH=/usr/local/bin ZONEINFO=/usr/share/zoneinfo.zip
USER 65532:65532
EXPOSE 4195
ENTRYPOINT ["connect"]
# With no file named, run reads /etc/connect/connect.yaml.
CMD ["run", "--set", "http.address=0.0.0.0:4195"]
