VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
BUILT := $(shell date -u +%Y-%m-%dT%H:%M:%SZ)
CLI = github.com/connect/connect/cli
BUILD = CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X $(CLI).version=$(VERSION) -X $(CLI).built=$(BUILT)'
IMAGE ?= connect:latest
IMAGE_BUILD ?= docker build
PLATFORMS = linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
GOLANGCI_LINT ?= golangci-lint
SHA256 = $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)

# $(call need,PROGRAM,WHAT TO INSTALL)
need = command -v $(1) >/dev/null || { echo "$(1) is not on the PATH: install $(2)" >&2; exit 1; }

.PHONY: build demo test soak bench lint docs dist image help need-go need-java

build: need-go ## Build the static binary ./connect
	$(BUILD) -o connect .

demo: need-go need-java ## Run the examples on a local HBase and Kafka; ARGS=-keep leaves them up
	@go run ./tests/demo $(ARGS)

# -count 1, because the test cache cannot see the sources of the binary that the tests build.
test: need-go need-java ## Run all tests on real servers, with the race detector
	@$(call need,$(firstword $(shell go env CC)),a C compiler for the race detector)
	CGO_ENABLED=1 go test -race -tags integration -count 1 -timeout 30m $(ARGS) ./...

soak: need-go need-java ## Run the composition and fault suites at length, on new seeds
	go test -tags integration,soak -run Soak -count 1 -v -timeout 6h $(ARGS) ./tests/...

bench: need-go need-java ## Compare with Flink; ARGS=-help lists the options
	@go run ./bench $(ARGS)

lint: need-go ## Run golangci-lint and go vet
	@$(call need,$(GOLANGCI_LINT),golangci-lint 2)
	$(GOLANGCI_LINT) run ./...
	go vet -tags integration,soak,flink ./...

docs: need-go ## Regenerate the field reference and the JSON Schema
	go test ./tests/reference -update

dist: need-go ## Build binaries and checksums for Linux and macOS in dist/
	rm -rf dist
	for platform in $(PLATFORMS); do \
		GOOS=$${platform%-*} GOARCH=$${platform#*-} $(BUILD) -o dist/connect-$$platform . || exit 1; \
	done
	cd dist && $(SHA256) connect-* >SHA256SUMS

image: ## Build the container image; IMAGE names it, and IMAGE_BUILD can be "podman build"
	$(IMAGE_BUILD) --build-arg VERSION=$(VERSION) -t $(IMAGE) .

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "make %-6s %s\n", $$1, $$2 }' Makefile

need-go:
	@$(call need,go,Go 1.26)

need-java:
	@$(call need,javac,a JDK 17)
	@$(call need,mvn,Maven)
