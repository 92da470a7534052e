//go:build !linux

package proc

import (
	"errors"
	"syscall"
	"time"
)

func attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// CPU needs Linux's /proc.
func CPU(int) (time.Duration, error) { return 0, errors.ErrUnsupported }

// Dialer needs Linux's /proc.
func Dialer([]int, int, int) (int, error) { return 0, errors.ErrUnsupported }
