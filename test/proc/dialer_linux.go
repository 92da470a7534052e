package proc

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"
)

// Dialer returns which of pids holds the from end of a local IPv4 TCP
// connection, or 0 if none does.
func Dialer(pids []int, from, to netip.AddrPort) (int, error) {
	inode, err := socketInode(from, to)
	if errors.Is(err, unix.ENOENT) || err == nil && inode == 0 { // its process has closed it
		return 0, nil
	} else if err != nil {
		return 0, fmt.Errorf("look up the socket at %v: %w", from, err)
	}
	socket := fmt.Sprintf("socket:[%d]", inode)
	for _, pid := range pids {
		dir := fmt.Sprintf("/proc/%d/fd/", pid)
		entries, _ := os.ReadDir(dir) // A process that has ended holds nothing.
		for _, entry := range entries {
			if link, err := os.Readlink(dir + entry.Name()); err == nil && link == socket {
				return pid, nil
			}
		}
	}
	return 0, nil
}

// diagRequest and diagReply are the messages of sock_diag(7).
type diagRequest struct {
	Header           unix.NlMsghdr
	Family, Protocol uint8
	_                [2]byte
	States           uint32
	Socket           diagSocket
}

type diagReply struct {
	Header unix.NlMsghdr
	Errno  int32 // negated; only if Header.Type says that this is an error
	Socket diagSocket
	_      [4]uint32
	Inode  uint32
}

type diagSocket struct {
	FromPort, ToPort [2]byte // big-endian
	From, To         [16]byte
	_                uint32
	Cookie           uint64
}

// socketInode asks the kernel about one socket. Reading /proc/net/tcp instead
// walks every socket on the machine, which can outlast a handshake's timeout.
func socketInode(from, to netip.AddrPort) (uint32, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return 0, err
	}
	netlink := os.NewFile(uintptr(fd), "sock_diag")
	defer netlink.Close()

	request := diagRequest{Family: unix.AF_INET, Protocol: unix.IPPROTO_TCP, States: ^uint32(0)}
	request.Header = unix.NlMsghdr{Len: uint32(binary.Size(request)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	request.Socket.Cookie = ^uint64(0) // matches any
	binary.BigEndian.PutUint16(request.Socket.FromPort[:], from.Port())
	binary.BigEndian.PutUint16(request.Socket.ToPort[:], to.Port())
	copy(request.Socket.From[:], from.Addr().AsSlice())
	copy(request.Socket.To[:], to.Addr().AsSlice())
	if err := binary.Write(netlink, binary.NativeEndian, request); err != nil {
		return 0, err
	}

	var reply diagReply
	if err := binary.Read(netlink, binary.NativeEndian, &reply); err != nil {
		return 0, err
	}
	if reply.Header.Type == unix.NLMSG_ERROR {
		return 0, unix.Errno(-reply.Errno)
	}
	return reply.Inode, nil
}
