// Package clients runs real job frameworks and Redis libraries against real
// clusters. Its tests need the "clients" build tag and the software that the
// install script fetches; "make test-clients" does both.
//
// Each piece of software is driven by a small program under programs/. It
// connects to REDIS_URL or, if that is not set, asks the comma-separated
// SENTINELS for the master "quolist". Its argument is one of:
//
//	work    run jobs until SIGTERM, printing "done N" for job N
//	submit  queue a job for each number on standard input
//	check   exercise the software, and fail unless all is as with Redis
//
// A framework's check needs a worker. It queues a job that fails once, waits for
// the second attempt and its result, and calls the monitoring API. Workers
// report on standard output, so that the server is not its own witness.
package clients
