package cli

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"

	"github.com/connect/connect/internal/hbase"
)

const (
	redrawInterval = 100 * time.Millisecond
	pendingBytes   = 64 << 10
	barWidth       = 24
	eraseLine      = "\r\x1b[K"
)

// A progress prints a scan's rows and, on a terminal, a bar below them. HBase keeps no row count, so the bar measures
// regions, or rows against a limit. One goroutine redraws it from startProgress until finish, which waits for it.
type progress struct {
	out, messages io.Writer
	terminal      int      // the descriptor of messages, or -1 if that is no terminal
	toFile        bool     // out is a plain file, so rows cannot reach the terminal
	bounds        [][]byte // the starts of the scan's regions after the first
	limit         int
	started       time.Time
	stop          chan struct{}
	redraws       sync.WaitGroup

	mu            sync.Mutex // guards the fields below, and the writers
	pending       []byte     // whole lines
	rows, regions int
	drawn         bool
	err           error // of the first failed write
}

func startProgress(out, messages io.Writer, regions []hbase.Location, scan hbase.Scan) *progress {
	p := &progress{out: out, messages: messages, terminal: -1, limit: scan.Limit, started: time.Now(), stop: make(chan struct{})}
	if file, isFile := messages.(*os.File); isFile && term.IsTerminal(int(file.Fd())) {
		p.terminal = int(file.Fd())
	}
	if file, isFile := out.(*os.File); isFile {
		info, err := file.Stat()
		p.toFile = err == nil && info.Mode().IsRegular()
	}
	for _, region := range regions {
		if bytes.Compare(region.Start, scan.Start) > 0 && (len(scan.Stop) == 0 || bytes.Compare(region.Start, scan.Stop) < 0) {
			p.bounds = append(p.bounds, region.Start)
		}
	}
	p.redraws.Go(func() {
		for {
			select {
			case <-time.After(redrawInterval):
				p.mu.Lock()
				p.flush()
				p.draw(false)
				p.mu.Unlock()
			case <-p.stop:
				return
			}
		}
	})
	return p
}

func (p *progress) print(key, line []byte) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.rows++; p.regions < len(p.bounds) && bytes.Compare(key, p.bounds[p.regions]) >= 0; {
		p.regions++
	}
	if p.pending = append(p.pending, line...); len(p.pending) >= pendingBytes {
		p.flush()
	}
	return p.err
}

func (p *progress) warn(problem error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	fmt.Fprintln(p.messages, problem)
}

func (p *progress) finish(complete bool) error {
	close(p.stop)
	p.redraws.Wait()
	p.flush()
	if p.draw(complete); p.drawn {
		fmt.Fprintln(p.messages)
	}
	return p.err
}

// flush takes the bar away while it writes, if the rows may reach the same terminal.
func (p *progress) flush() {
	if len(p.pending) > 0 && p.err == nil {
		inTheWay := p.drawn && !p.toFile
		if inTheWay {
			p.erase()
		}
		if _, p.err = p.out.Write(p.pending); inTheWay {
			p.draw(false)
		}
	}
	p.pending = p.pending[:0]
}

func (p *progress) erase() {
	if p.drawn {
		fmt.Fprint(p.messages, eraseLine)
		p.drawn = false
	}
}

func (p *progress) draw(complete bool) {
	if p.terminal < 0 {
		return
	}
	line := p.line(complete, time.Since(p.started))
	if width, _, err := term.GetSize(p.terminal); err == nil && width > 0 { // a wrapped line could not be erased
		line = line[:min(len(line), width-1)]
	}
	fmt.Fprint(p.messages, eraseLine+line)
	p.drawn = true
}

func (p *progress) line(complete bool, took time.Duration) string {
	regions := len(p.bounds) + 1
	filled := barWidth * p.regions / regions
	if p.limit > 0 {
		filled = max(filled, barWidth*p.rows/p.limit)
	}
	bar := strings.Repeat("=", filled)
	if complete {
		bar = strings.Repeat("=", barWidth)
	} else if filled < barWidth { // the mark sweeps over the current region's share, where the place is unknown
		bar += strings.Repeat(" ", int(took/redrawInterval)%max(1, min(barWidth/regions, barWidth-filled))) + ">"
	}
	return fmt.Sprintf("[%-*s] %s rows, region %d/%d, %s rows/s, %s", barWidth, bar, humanize.Comma(int64(p.rows)),
		p.regions+1, regions, humanize.Comma(int64(float64(p.rows)/took.Seconds())), took.Round(time.Second))
}
