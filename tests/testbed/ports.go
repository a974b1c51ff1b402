package testbed

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"syscall"
)

// Ports lie below the ephemeral range of Linux and macOS, so that no outgoing
// connection takes the port of a server that is being restarted.
const firstPort, portCount = 10000, 10000

const loopback = "127.0.0.1"

// Ports reserves n free loopback ports until Close, against other beds in any process.
func (b *Bed) Ports(n int) ([]int, error) {
	var ports []int
	for _, offset := range rand.Perm(portCount) {
		if len(ports) == n {
			return ports, nil
		}
		port := firstPort + offset
		lock, err := lockFile("ports/"+strconv.Itoa(port), syscall.LOCK_NB)
		if errors.Is(err, syscall.EWOULDBLOCK) {
			continue
		} else if err != nil {
			return nil, err
		}
		listener, err := net.Listen("tcp", address(loopback, port))
		if err != nil {
			lock.Close()
			continue
		}
		listener.Close()
		if err := b.onClose(func() { lock.Close() }); err != nil {
			return nil, err
		}
		ports = append(ports, port)
	}
	return nil, fmt.Errorf("fewer than %d ports are free from %d to %d", n, firstPort, firstPort+portCount-1)
}

func address(host string, port int) string {
	return net.JoinHostPort(host, strconv.Itoa(port))
}
