//go:build !linux

package proc

import (
	"errors"
	"net/netip"
	"syscall"
	"time"
)

func attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// CPU needs Linux's /proc.
func CPU(int) (time.Duration, error) { return 0, errors.ErrUnsupported }

// Dialer needs Linux's sock_diag and /proc.
func Dialer([]int, netip.AddrPort, netip.AddrPort) (int, error) { return 0, errors.ErrUnsupported }
