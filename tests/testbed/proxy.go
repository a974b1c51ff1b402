package testbed

import (
	"bytes"
	"fmt"
	"net"
	"sync"
	"time"
)

// A Direction is one half of a connection.
type Direction int

// The two directions.
const (
	Requests Direction = iota
	Replies
)

// A Proxy forwards TCP connections to one server, and injects network faults.
type Proxy struct {
	target string

	mu          sync.Mutex // guards the fields below
	changed     *sync.Cond // signals the end of a black hole or of a link
	links       map[*link]struct{}
	roundTrip   time.Duration
	blackHole   bool
	dropReplies bool
	down        bool
	nextStall   *Stall
	cuts        [2]*cut // by Direction
}

// A link is a client's connection and the matching one to the server.
type link struct {
	client, server net.Conn
	deaf           bool   // it has lost reply bytes, so no later ones make sense; guarded by Proxy.mu
	stall          *Stall // guarded by Proxy.mu
}

type cut struct {
	remaining int
	done      chan struct{}
}

type segment struct {
	data []byte
	due  time.Time
}

func (b *Bed) startProxy(port int, target string) (*Proxy, error) {
	probe, err := net.Listen("tcp", target)
	if err != nil {
		return nil, fmt.Errorf("%w (on macOS, run: sudo ifconfig lo0 alias %s)", err, behindProxy)
	}
	probe.Close()
	listener, err := net.Listen("tcp", address(loopback, port))
	if err != nil {
		return nil, err
	}
	p := &Proxy{target: target, links: map[*link]struct{}{}}
	p.changed = sync.NewCond(&p.mu)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client)
		}
	}()
	return p, b.onClose(func() { listener.Close(); p.CutAll() })
}

// SetRoundTrip delays each direction by half of d, without limiting throughput.
func (p *Proxy) SetRoundTrip(d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.roundTrip = d
}

// SetBlackHole stops all bytes while connections stay open and new ones are
// accepted. What was sent meanwhile arrives afterwards, as after a partition.
func (p *Proxy) SetBlackHole(on bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.blackHole = on
	p.changed.Broadcast()
}

// SetDropReplies lets requests through and discards the server's answers. A
// connection that has lost one stays open and silent for good.
func (p *Proxy) SetDropReplies(on bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dropReplies = on
}

// SetDown closes every connection, and each new one, as if the server were gone.
func (p *Proxy) SetDown(on bool) {
	p.mu.Lock()
	p.down = on
	p.mu.Unlock()
	if on {
		p.CutAll()
	}
}

// A Stall holds requests back, so that they reach the server after their retries.
type Stall struct {
	// Caught is closed once a request is held.
	Caught chan struct{}

	proxy    *Proxy
	text     []byte
	released bool // guarded by Proxy.mu
}

// Stall holds back the next request that contains text, such as a table's name,
// and all after it on that connection. The server's side stays open until Heal,
// since HBase skips the calls of a client that has hung up.
func (p *Proxy) Stall(text string) *Stall {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.nextStall = &Stall{proxy: p, text: []byte(text), Caught: make(chan struct{})}
	return p.nextStall
}

// Release delivers what was held back.
func (s *Stall) Release() {
	s.proxy.mu.Lock()
	defer s.proxy.mu.Unlock()
	s.released = true
	s.proxy.changed.Broadcast()
}

// CutAfter lets n more bytes pass in a direction, and then closes the
// connection that carries the next one, and the returned channel.
func (p *Proxy) CutAfter(direction Direction, n int) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cuts[direction] = &cut{n, make(chan struct{})}
	return p.cuts[direction].done
}

// CutAll closes every open connection.
func (p *Proxy) CutAll() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for l := range p.links {
		p.closeLocked(l)
	}
}

// Heal ends every fault, and closes the connections that have lost replies or stalled.
func (p *Proxy) Heal() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.roundTrip, p.blackHole, p.dropReplies, p.down, p.nextStall, p.cuts = 0, false, false, false, nil, [2]*cut{}
	for l := range p.links {
		if l.deaf || l.stall != nil {
			p.closeLocked(l)
		}
	}
	p.changed.Broadcast()
}

func (p *Proxy) closeLocked(l *link) {
	l.client.Close()
	l.server.Close()
	delete(p.links, l)
	p.changed.Broadcast()
}

func (p *Proxy) serve(client net.Conn) {
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		client.Close()
		return
	}
	l := &link{client: client, server: server}
	p.mu.Lock()
	if p.links[l] = struct{}{}; p.down {
		p.closeLocked(l)
	}
	p.mu.Unlock()
	go p.forward(l, Requests, client, server)
	p.forward(l, Replies, server, client)
}

// forward reads ahead of what it writes, so that delayed bytes overlap as they do on a long wire.
func (p *Proxy) forward(l *link, direction Direction, from, to net.Conn) {
	wire := make(chan segment, 1024)
	go p.receive(from, wire)
	for s := range wire {
		time.Sleep(time.Until(s.due))
		data, last := p.admit(l, direction, s.data)
		if _, err := to.Write(data); err != nil || last {
			break
		}
	}
	p.mu.Lock()
	if l.stall == nil || direction == Replies {
		p.closeLocked(l)
	}
	p.mu.Unlock()
	for range wire { // frees receive
	}
}

func (p *Proxy) receive(from net.Conn, wire chan<- segment) {
	defer close(wire)
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		p.mu.Lock()
		due := time.Now().Add(p.roundTrip / 2)
		p.mu.Unlock()
		wire <- segment{append([]byte(nil), buffer[:n]...), due}
	}
}

// admit returns the part of data that the faults let through, and whether the link ends after it.
func (p *Proxy) admit(l *link, direction Direction, data []byte) (passed []byte, last bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := p.nextStall; s != nil && direction == Requests && l.stall == nil && bytes.Contains(data, s.text) {
		l.stall, p.nextStall = s, nil
		close(s.Caught)
	}
	for {
		if _, open := p.links[l]; !open {
			return nil, true
		}
		if stalled := direction == Requests && l.stall != nil && !l.stall.released; !p.blackHole && !stalled {
			break
		}
		p.changed.Wait()
	}
	if direction == Replies && (p.dropReplies || l.deaf) {
		l.deaf = true
		return nil, false
	}
	if c := p.cuts[direction]; c != nil {
		if len(data) > c.remaining {
			p.cuts[direction] = nil
			close(c.done)
			return data[:c.remaining], true
		}
		c.remaining -= len(data)
	}
	return data, false
}
