package proc

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"
)

func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// CPU returns the user and system time that the process has used so far.
func CPU(pid int) (time.Duration, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, err
	}
	// The name, in parentheses, may contain spaces. Times are in hundredths of
	// a second on every architecture that Go supports.
	const utime, stime, tick = 11, 12, 10 * time.Millisecond
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	var total time.Duration
	for _, field := range fields[utime : stime+1] {
		ticks, err := strconv.Atoi(field)
		if err != nil {
			return 0, err
		}
		total += time.Duration(ticks) * tick
	}
	return total, nil
}

// Dialer returns which of pids holds the IPv4 TCP connection between two local
// ports, or 0 if none does.
func Dialer(pids []int, fromPort, toPort int) (int, error) {
	table, err := os.ReadFile("/proc/net/tcp")
	if err != nil {
		return 0, err
	}
	const local, remote, inode = 1, 2, 9
	from, to := fmt.Sprintf(":%04X", fromPort), fmt.Sprintf(":%04X", toPort)
	for line := range strings.Lines(string(table)) {
		if !strings.Contains(line, from) {
			continue
		}
		f := strings.Fields(line)
		if len(f) <= inode || !strings.HasSuffix(f[local], from) || !strings.HasSuffix(f[remote], to) {
			continue
		}
		for _, pid := range pids {
			if holds(pid, "socket:["+f[inode]+"]") {
				return pid, nil
			}
		}
	}
	return 0, nil
}

// holds reports whether one of the process's descriptors links to target.
func holds(pid int, target string) bool {
	dir := fmt.Sprintf("/proc/%d/fd/", pid)
	entries, _ := os.ReadDir(dir) // A process that has ended holds nothing.
	for _, entry := range entries {
		if link, err := os.Readlink(dir + entry.Name()); err == nil && link == target {
			return true
		}
	}
	return false
}
