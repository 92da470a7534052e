VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)

# More flags for "quolist dev", the client tests or the benchmark:
# make bench ARGS='-workloads push-50 -cpu'
ARGS ?=
# How long "make soak" and "make saturate" go on.
MINUTES ?= 30
# How many times "make failover" does each fault.
TRIALS ?= 9
# "make install" writes to $(DESTDIR)$(PREFIX)/bin.
PREFIX ?= /usr/local
# "make image" runs "$(ENGINE) build": docker, podman or buildah.
ENGINE ?= docker
IMAGE ?= quolist

PLATFORMS := linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
BUILD := CGO_ENABLED=0 go build -trimpath -ldflags '-X main.version=$(VERSION)'

# Packages with goroutines run under the race detector, which needs cgo.
CONCURRENT := ./raft/... ./node/... ./router/...
SEQUENTIAL := ./engine/... ./cmd/...
# Packages that start servers run one at a time: their tests measure timeouts.
PROCESSES := ./test/... ./bench/...

.PHONY: build install dist image run test test-unit test-race test-processes test-clients test-deploy lint bench sweep soak saturate failover clean

build:
	$(BUILD) -o bin/ ./cmd/...

install: build
	install -d '$(DESTDIR)$(PREFIX)/bin'
	install -m 755 bin/quolist bin/quolistctl '$(DESTDIR)$(PREFIX)/bin'

dist:
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		name=quolist-$(VERSION)-$$platform; \
		GOOS=$${platform%-*} GOARCH=$${platform#*-} $(BUILD) -o dist/$$name/ ./cmd/...; \
		cp LICENSE dist/$$name; \
		tar -C dist -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done
	cd dist && $$(command -v sha256sum || echo shasum -a 256) *.tar.gz > SHA256SUMS

image:
	mkdir -p bin/image/data
	GOOS=linux $(BUILD) -o bin/image/ ./cmd/...
	chmod 755 bin/image/*
	$(ENGINE) build -f deploy/Dockerfile -t $(IMAGE) bin/image

run: build
	bin/quolist dev $(ARGS)

test:
	@$(MAKE) --no-print-directory -j1 test-unit test-race test-processes
	@redis-server --version 2>/dev/null | grep -q ' v=8\.' || printf '%s\n' '' \
		'************************************************************************' \
		'* TESTS WERE LEFT OUT: no Redis 8 redis-server is on PATH, so nothing  *' \
		'* was compared with Redis. Install one, or use .ci/run, which does.    *' \
		'************************************************************************'

# Results are never taken from the cache, which cannot see the servers that tests run.
test-unit:
	go test -count=1 $(SEQUENTIAL)

test-race:
	CGO_ENABLED=1 go test -count=1 -race -tags faults $(CONCURRENT)

test-processes:
	go test -count=1 -p 1 $(PROCESSES)

# Installs real job frameworks, some with apt-get. Their tests mostly wait, so
# more of them run at once than there are cores.
test-clients:
	test/clients/install
	go test -count=1 -parallel 4 -tags clients ./test/clients $(ARGS)

# Needs Linux, root, and the tools that test/deploy/install provides.
test-deploy:
	PATH="$$PATH:$(CURDIR)/.tools/bin" go test -count=1 -p 1 -timeout 30m -tags deploy ./test/deploy $(ARGS)

# A cache shared between checkouts replays findings under the wrong paths and rules.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint-cache
lint:
	golangci-lint run
	golangci-lint run --build-tags faults,clients,deploy
	go vet ./...
	go vet -tags faults,clients,deploy ./...

bench:
	go run ./bench $(ARGS)

# Times every kind of work at three sizes: make sweep ARGS='-run ^zset/'
sweep:
	go run ./bench/sweep $(ARGS)

# Random fault schedules with new seeds, then their totals. See docs/testing.md.
soak:
	go test -count=1 -timeout 0 -v ./test/faults -run Soak -soak $(MINUTES)m

# These two need the machine to themselves.
saturate:
	go test -count=1 -timeout 0 -v ./test/limits -run NoElection -heavy $(MINUTES)m

failover:
	go test -count=1 -timeout 0 ./test/limits -run '^$$' -bench . -benchtime $(TRIALS)x

clean:
	rm -rf bin dist test/failures
