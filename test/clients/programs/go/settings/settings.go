// Package settings says where the cluster is, and holds what the Go programs share.
package settings

import (
	"bufio"
	"fmt"
	"iter"
	"log"
	"os"
	"strings"
)

var (
	// URL names one router. If it is empty, Sentinels apply.
	URL = os.Getenv("REDIS_URL")
	// Sentinels are the addresses at which to ask for a master.
	Sentinels = strings.Split(os.Getenv("SENTINELS"), ",")
)

// JobNumbers yields the lines of standard input.
func JobNumbers() iter.Seq[string] {
	return func(yield func(string) bool) {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan() && yield(lines.Text()); {
		}
	}
}

// Report tells the test that a job has run.
func Report(number string) { fmt.Println("done", number) }

// Must ends the program on an error.
func Must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

// Expect ends the program unless got, when printed, is want.
func Expect(want string, got ...any) {
	if text := strings.TrimSpace(fmt.Sprintln(got...)); text != want {
		log.Panicf("got %s, want %s", text, want)
	}
}

// Main runs the function that the program's argument names.
func Main(work, submit, check func()) {
	map[string]func(){"work": work, "submit": submit, "check": check}[os.Args[1]]()
}
