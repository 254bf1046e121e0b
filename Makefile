VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
COMMIT  ?= $(shell git rev-parse HEAD 2>/dev/null || echo unknown)
# Without inlining the binary is a tenth smaller, and so is what a start pages in.
GCFLAGS := all=-l
LDFLAGS := -s -w -X main.version=$(VERSION) -X main.commit=$(COMMIT)

# Consul comes from $CONSUL, else from the PATH, else from tools/.
TOOLS         := $(CURDIR)/.cache/bin
PINNED_CONSUL := $(TOOLS)/consul
override CONSUL := $(or $(shell command -v "$(or $(CONSUL),consul)"),$(CONSUL),$(PINNED_CONSUL))
override CONSUL := $(abspath $(CONSUL))
export CONSUL

# The race detector needs a C compiler.
RACE     ?= $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)
GO_TEST  := go test $(RACE) -count=1 -timeout 30m
# A count of runs: Go sometimes reports the end of a time limit as a failure.
FUZZTIME ?= 200000x

.PHONY: help build demo test test-e2e test-images test-k8s test-release fuzz lint bench bench-footprint bench-scale bench-limits dist clean

help: ## List the tasks
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-16s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/consul-init
	CGO_ENABLED=0 go build -trimpath -gcflags '$(GCFLAGS)' -ldflags '$(LDFLAGS)' -o bin/consul-init ./cmd/consul-init

demo: $(CONSUL) ## Start three real servers behind flapping DNS
	@go run ./test/demo

test: $(CONSUL) ## Run the unit, command-line and end-to-end tests
	$(GO_TEST) -p 1 -parallel 6 ./...

test-e2e: $(CONSUL) ## Run the end-to-end tests alone, for another CONSUL
	$(GO_TEST) -parallel 6 ./test/e2e

test-images: $(CONSUL) ## Build and run both container images
	go test -tags containers -count=1 -timeout 20m ./test/containers/image/...

test-k8s: $(CONSUL) ## Run deploy/ on a real Kubernetes
	go test -tags containers -count=1 -timeout 20m ./test/containers/k8s/...

test-release: $(CONSUL) ## Install from an archive and from git, and form a cluster with each
	go test -tags release -count=1 -timeout 30m ./test/release

fuzz: ## Fuzz each parser for FUZZTIME
	@set -e; for package in keyring dnswait internal/agentconfig internal/cluster; do \
		for target in $$(go test -list '^Fuzz' ./$$package | grep '^Fuzz'); do \
			go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1s ./$$package; \
		done; \
	done

lint: ## Run go vet and golangci-lint
	go vet -tags containers,release ./...
	golangci-lint run

bench: $(CONSUL) $(TOOLS)/wait4x ## Compare with the alternatives under DNS faults
	PATH="$(TOOLS):$$PATH" go run ./test/bench chaos $(ARGS)

bench-footprint: $(CONSUL) $(TOOLS)/wait4x ## Measure time to exec, CPU, memory and size
	PATH="$(TOOLS):$$PATH" go run ./test/bench footprint $(ARGS)

bench-scale: $(CONSUL) ## Count the DNS queries of 200 gates against CoreDNS
	go run ./test/bench scale $(ARGS)

bench-limits: $(CONSUL) ## Measure growth with the size of the input
	go run ./test/bench limits $(ARGS)

dist: ## Build the release archives and checksums in dist/
	go run ./internal/dist -version '$(VERSION)' -out dist -- -gcflags '$(GCFLAGS)' -ldflags '$(LDFLAGS)'

clean: ## Remove all that was built
	rm -rf bin dist .cache

$(PINNED_CONSUL): tools/go.mod
	@echo "No Consul in \$$CONSUL or on the PATH: building the pinned one from tools/. This takes a few minutes, once."
	cd tools && CGO_ENABLED=0 go build -o $@ github.com/hashicorp/consul

$(TOOLS)/wait4x: tools/wait4x/go.mod
	cd tools/wait4x && CGO_ENABLED=0 go build -trimpath -ldflags '-s -w' -o $@ wait4x.dev/v3/cmd/wait4x
