VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
COMMIT  ?= $(shell git rev-parse HEAD 2>/dev/null || echo unknown)
export VERSION COMMIT
TAGS    := containers,life,monitoring,release

# Consul comes from $CONSUL, else from the PATH, else from tools/.
TOOLS         := $(CURDIR)/.cache/bin
PINNED_CONSUL := $(TOOLS)/consul
override CONSUL := $(or $(shell command -v "$(or $(CONSUL),consul)"),$(CONSUL),$(PINNED_CONSUL))
override CONSUL := $(abspath $(CONSUL))
export CONSUL
export DISCOVER := $(TOOLS)/discover

# The race detector needs a C compiler.
RACE    ?= $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)
GO_TEST := go test $(RACE) -count=1 -timeout 30m
# All packages share these builds of consul-init. With RACE, the race detector watches the first.
BUILDS  := CONSUL_INIT='$(TOOLS)/consul-init$(RACE)' RELEASE_BUILD='$(TOOLS)/consul-init'
# The packages start together. test/e2e limits how many tests run at once, over all of them.
E2E     := $(BUILDS) $(GO_TEST) -p 16 -parallel 16
# A count of runs: Go sometimes reports the end of a time limit as a failure.
FUZZTIME ?= 200000x

# Every task has a line of help.
.PHONY: $(shell sed -n 's/^\([a-z0-9-]*\):.*\#\# .*/\1/p' $(MAKEFILE_LIST))

help: ## List the tasks
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-22s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/consul-init
	packaging/build.sh -o bin/consul-init

demo: $(CONSUL) ## Start three real servers behind flapping DNS
	@go run ./test/demo

test: test-unit ## Before each commit: test-unit, and an end-to-end test of each main job
	$(MAKE) test-e2e TIER=quick

test-unit: $(CONSUL) test-builds ## Run the unit, command-line and compatibility tests
	$(BUILDS) $(GO_TEST) -p 4 -parallel 6 $$(go list ./... | grep -v /test/e2e)

test-e2e: $(CONSUL) $(DISCOVER) test-builds ## Run the end-to-end tests; TIER picks quick, rest, version or long; MONITORING=1 needs Prometheus
	E2E_TIER='$(TIER)' $(E2E) $(if $(MONITORING),-tags monitoring) ./test/e2e/... $(ARGS)

test-builds: ## Build consul-init for the tests, in .cache/bin
	packaging/build.sh -o '$(TOOLS)/consul-init'
	$(if $(RACE),packaging/build.sh -race -o '$(TOOLS)/consul-init-race')

test-long: ## Run all that CI leaves out; OLD_CONSUL names Consul 1.7.3 (hours)
	@test -x '$(OLD_CONSUL)' || { echo 'Set OLD_CONSUL to the path of Consul 1.7.3, or use `.ci/run long`.' >&2; exit 1; }
	$(MAKE) test-e2e TIER=long
	$(MAKE) test-e2e TIER=quick CONSUL='$(OLD_CONSUL)' RACE=
	$(MAKE) test-e2e TIER=rest CONSUL='$(OLD_CONSUL)' RACE=
	$(MAKE) test-doctor test-rules fuzz drills twins
	$(MAKE) test-benchmarks
	$(MAKE) test-images test-k8s test-release
	$(MAKE) test-k8s-life test-k8s-alternatives test-chart test-hosts

test-doctor: $(CONSUL) test-builds ## Build every broken cluster both plain and secured (slow)
	$(E2E) ./test/e2e/doctor -run '^TestDoctor' -both-forms

test-monitoring: $(CONSUL) test-builds ## Check the metrics and the alert rules with a real Prometheus, on broken and healthy clusters
	$(E2E) -tags monitoring ./test/e2e/watch ./test/e2e/outcomes ./test/e2e/doctor -skip TestDrills

test-benchmarks: ## Run each benchmark briefly, for its outcomes alone (slow)
	$(MAKE) bench ARGS="-timeout 70s -only 'healthy/|/consul-init'"
	@# Without a handover, no agent is back within this limit.
	$(MAKE) bench-restart ARGS="-timeout 75s -clients 0 -only /consul-init"
	$(MAKE) bench-members ARGS="-runs 1 -window 2s"
	$(MAKE) bench-scale
	$(MAKE) bench-watch ARGS="-looks 500"
	$(MAKE) bench-watch-servers ARGS="-window 5s"
	$(MAKE) bench-voter-restart bench-footprint bench-limits bench-lint bench-doctor bench-checks ARGS="-runs 1"
	$(MAKE) bench-probe ARGS="-probes 10"

test-manifests: $(CONSUL) ## Render and lint deploy/ with kubectl and Helm, which needs no cluster
	go test -tags containers -count=1 ./test/containers/k8s/lint
	go test -tags containers -count=1 -run '^TestPostRenderer$$' ./test/containers/image

test-systemd: $(CONSUL) ## Run the drop-in, the tutorial and the renewal of certificates under a real systemd
	go test -tags containers -count=1 ./test/containers/systemd

test-images: $(CONSUL) ## Build and run both container images
	go test -tags containers -count=1 -timeout 20m ./test/containers/image/...

test-k8s: $(CONSUL) ## Run deploy/ on a real Kubernetes
	go test -tags containers -count=1 -timeout 30m ./test/containers/k8s/...

test-k8s-life: $(CONSUL) ## Roll, kill and scale the servers of deploy/ under a writer (slow)
	go test -tags containers,life -count=1 -timeout 90m -v -run '^TestLife' ./test/containers/k8s/... $(ARGS)

test-k8s-alternatives: $(CONSUL) ## Undo one choice of the manifests at a time (slow)
	go test -tags containers,life -count=1 -timeout 90m -v -run '^TestAlternatives' ./test/containers/k8s

test-chart: $(CONSUL) ## Adopt, roll and give back a Helm release under a writer; CHART names a chart (slow)
	go test -tags containers,life -count=1 -timeout 40m -v -run '^TestChart' ./test/containers/k8s

test-hosts: $(CONSUL) $(TOOLS)/nfpm ## Install the packages and run the playbook under systemd; OLD_CONSUL names Consul 1.7.3 (slow)
	go run ./packaging -version test -out .cache/dist -nfpm '$(TOOLS)/nfpm'
	DIST='$(CURDIR)/.cache/dist' go test -tags containers,life -count=1 -timeout 60m -v -run '^TestPackages|^TestPlaybook' ./test/containers/systemd $(ARGS)

test-release: $(CONSUL) ## Install from an archive and from git, and form a cluster with each
	go test -tags release -count=1 -timeout 30m ./test/release

test-rules: ## Try the gate's rules on a million sequences of events
	go test -count=1 -timeout 60m ./internal/start/gate -run Property -rapid.checks=1000000 $(ARGS)

DRILLS ?= 100
SEED   ?= 1
drills: $(CONSUL) ## Break DRILLS random clusters from SEED on, and heal them by doctor's advice (slow)
	go test -count=1 -timeout 3h -parallel 10 -v ./test/e2e/doctor -run '^TestDrills$$' -drills $(DRILLS) -drill-seed $(SEED)

twins: $(CONSUL) ## Run random scenarios twice, with and without consul-init
	go run ./test/twins $(ARGS)

fuzz: ## Fuzz each parser for FUZZTIME
	@set -e; for package in $$(grep -rl --include='*_test.go' '^func Fuzz' * | xargs -n 1 dirname | sort -u); do \
		for target in $$(go test -list '^Fuzz' ./$$package | grep '^Fuzz'); do \
			go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1s ./$$package; \
		done; \
	done

# A shared cache replays findings under the paths of another checkout, where nolint cannot be read.
lint: ## Run go vet and golangci-lint
	go vet -tags $(TAGS) ./...
	GOLANGCI_LINT_CACHE='$(CURDIR)/.cache/golangci-lint' golangci-lint run

bench: $(CONSUL) $(TOOLS)/wait4x ## Compare with the alternatives under DNS faults
	PATH="$(TOOLS):$$PATH" go run ./test/bench chaos $(ARGS)

bench-restart: $(CONSUL) ## Time the return of a killed agent at a new address
	go run ./test/bench restart $(ARGS)

bench-voter-restart: $(CONSUL) ## Time the restart of a follower at its address
	go run ./test/bench voter-restart $(ARGS)

bench-members: $(CONSUL) ## Measure reading a large member list, and the follow-up process
	go run ./test/bench members $(ARGS)

bench-checks: $(CONSUL) ## Measure what the tls, acl and cluster checks add to run
	go run ./test/bench checks $(ARGS)

bench-doctor: $(CONSUL) ## Measure doctor
	go run ./test/bench doctor $(ARGS)

bench-watch: $(CONSUL) ## Measure watch beside a healthy client
	go run ./test/bench watch $(ARGS)

bench-watch-servers: $(CONSUL) ## Measure what watch adds to idle servers with TLS
	go run ./test/bench watch-servers $(ARGS)

bench-probe: $(CONSUL) ## Measure probe --voter with no token as the raft log grows
	go run ./test/bench probe $(ARGS)

bench-lint: $(CONSUL) ## Measure lint as manifests grow
	go run ./test/bench lint $(ARGS)

bench-footprint: $(CONSUL) $(TOOLS)/wait4x ## Measure time to exec, CPU, memory and size
	PATH="$(TOOLS):$$PATH" go run ./test/bench footprint $(ARGS)

bench-scale: $(CONSUL) ## Count the DNS queries of 200 gates against CoreDNS
	go run ./test/bench scale $(ARGS)

bench-limits: $(CONSUL) ## Measure growth with the size of the input
	go run ./test/bench limits $(ARGS)

dist: $(TOOLS)/nfpm ## Build the release archives, debs, rpms and checksums in dist/
	go run ./packaging -version '$(VERSION)' -out dist -nfpm '$(TOOLS)/nfpm'

clean: ## Remove all that was built
	rm -rf bin dist .cache

$(PINNED_CONSUL): tools/go.mod
	@echo "No Consul in \$$CONSUL or on the PATH: building the pinned one from tools/. This takes a few minutes, once."
	cd tools && CGO_ENABLED=0 go build -o $@ github.com/hashicorp/consul

$(DISCOVER): tools/go.mod
	cd tools && CGO_ENABLED=0 go build -o $@ github.com/hashicorp/go-discover/cmd/discover

$(TOOLS)/wait4x: tools/wait4x/go.mod
	cd tools/wait4x && CGO_ENABLED=0 go build -trimpath -ldflags '-s -w' -o $@ wait4x.dev/v3/cmd/wait4x

$(TOOLS)/nfpm: tools/nfpm/go.mod
	cd tools/nfpm && CGO_ENABLED=0 go build -trimpath -ldflags '-s -w' -o $@ github.com/goreleaser/nfpm/v2/cmd/nfpm
