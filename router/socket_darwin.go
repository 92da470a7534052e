package router

import "golang.org/x/sys/unix"

const pollHangUp = unix.POLLHUP

func unacknowledged(fd int) (int, error) {
	return unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_NWRITE)
}
