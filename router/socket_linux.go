package router

import "golang.org/x/sys/unix"

const pollHangUp = unix.POLLRDHUP

func unacknowledged(fd int) (int, error) { return unix.IoctlGetInt(fd, unix.SIOCOUTQ) }
