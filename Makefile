VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)

# More flags for "quolist dev", the client tests or the benchmark:
# make bench ARGS='-workloads push-50 -cpu'
ARGS ?=
# How long "make soak" and "make saturate" go on.
MINUTES ?= 30
# How many times "make failover" does each fault.
TRIALS ?= 9

# Packages with goroutines run under the race detector, which needs cgo.
CONCURRENT := ./raft/... ./node/... ./router/...
SEQUENTIAL := ./engine/... ./cmd/...
# Packages that start servers run one at a time: their tests measure timeouts.
PROCESSES := ./test/... ./bench/...

.PHONY: build run test test-unit test-race test-processes test-clients lint bench soak saturate failover clean

build:
	CGO_ENABLED=0 go build -trimpath -ldflags '-X main.version=$(VERSION)' -o bin/ ./cmd/...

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

lint:
	golangci-lint run
	golangci-lint run --build-tags faults,clients
	go vet ./...
	go vet -tags faults,clients ./...

bench:
	go run ./bench $(ARGS)

# Random fault schedules with new seeds, then their totals. See docs/testing.md.
soak:
	go test -count=1 -timeout 0 -v ./test/faults -run Soak -soak $(MINUTES)m

# These two need the machine to themselves.
saturate:
	go test -count=1 -timeout 0 -v ./test/limits -run NoElection -heavy $(MINUTES)m

failover:
	go test -count=1 -timeout 0 ./test/limits -run '^$$' -bench . -benchtime $(TRIALS)x

clean:
	rm -rf bin test/failures
