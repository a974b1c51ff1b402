package testbed

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

const pollInterval = 20 * time.Millisecond

type command struct {
	name   string // for errors and the log file
	dir    string
	args   []string
	env    []string // added to ours
	stdin  *os.File
	stdout *os.File // nil: the log
	// measured has the peak of the resident memory recorded.
	measured bool
}

// A Process is one run of a program, in a process group of its own.
type Process struct {
	// LogFile receives the standard output and error.
	LogFile string

	name    string
	cmd     *exec.Cmd
	started time.Time
	peakRSS atomic.Int64

	done  chan struct{}
	ended time.Time // set before done is closed
}

// Usage is what a process or a job has cost.
type Usage struct {
	Wall, CPU time.Duration
	PeakRSS   int64 // bytes; recorded for connect and Flink only
}

func (b *Bed) start(c command) (*Process, error) {
	log, err := os.CreateTemp(b.Dir, c.name+"-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(c.args[0], c.args[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = c.dir, log, log, childAttributes()
	cmd.Env = append(cmd.Environ(), c.env...)
	if c.stdin != nil {
		cmd.Stdin = c.stdin
	}
	if c.stdout != nil {
		cmd.Stdout = c.stdout
	}
	p := &Process{LogFile: log.Name(), name: c.name, cmd: cmd, started: time.Now(), done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux sends the parent-death signal when the forking thread ends.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // the outcome is in cmd.ProcessState
			p.ended = time.Now()
			close(p.done)
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("start %s: %w", c.name, err)
	}
	if c.measured {
		go p.recordPeakRSS()
	}
	return p, b.onClose(p.Kill)
}

// run starts a program and waits for it to succeed.
func (b *Bed) run(ctx context.Context, c command) (*Process, error) {
	p, err := b.start(c)
	if err != nil {
		return nil, err
	}
	defer p.Kill()
	return p, p.Succeed(ctx)
}

// Pid is the process's id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Done is closed once the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Running reports whether the process has yet to end.
func (p *Process) Running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// Signal sends a signal to the process.
func (p *Process) Signal(signal syscall.Signal) error { return p.cmd.Process.Signal(signal) }

// Freeze suspends the process, as a long pause would. Its sockets stay open.
func (p *Process) Freeze() error { return p.Signal(syscall.SIGSTOP) }

// Thaw resumes a frozen process.
func (p *Process) Thaw() error { return p.Signal(syscall.SIGCONT) }

// Kill is kill -9 of the process and its children. It returns when the process is gone.
func (p *Process) Kill() {
	if p.Running() {
		_ = syscall.Kill(-p.Pid(), syscall.SIGKILL) // fails only if it has just ended
	}
	<-p.done
}

// Wait returns the exit code, which is -1 if a signal ended the process.
func (p *Process) Wait(ctx context.Context) (int, error) {
	select {
	case <-p.done:
		return p.cmd.ProcessState.ExitCode(), nil
	case <-ctx.Done():
		return 0, p.failure(fmt.Errorf("still running: %w", ctx.Err()))
	}
}

// Succeed waits for the process to end, and quotes its log unless it exits with 0.
func (p *Process) Succeed(ctx context.Context) error {
	code, err := p.Wait(ctx)
	if err == nil && code != 0 {
		return p.failure(fmt.Errorf("ended with %v", p.cmd.ProcessState))
	}
	return err
}

// Log is all that the process has printed so far.
func (p *Process) Log() string {
	text, err := os.ReadFile(p.LogFile)
	if err != nil {
		return fmt.Sprintf("(no log: %v)", err)
	}
	return string(text)
}

// WaitLog waits until the log contains text. It fails if the process ends first.
func (p *Process) WaitLog(ctx context.Context, text string) error {
	for {
		running := p.Running()
		if strings.Contains(p.Log(), text) {
			return nil
		}
		if !running {
			return p.failure(fmt.Errorf("ended with %v before it logged %q", p.cmd.ProcessState, text))
		}
		select {
		case <-ctx.Done():
			return p.failure(fmt.Errorf("has not logged %q: %w", text, ctx.Err()))
		case <-time.After(pollInterval):
		}
	}
}

// Usage is the cost of the process so far, or in all once it has ended.
func (p *Process) Usage() Usage {
	if p.Running() {
		if cpu, err := liveCPU(p.Pid()); err == nil {
			return Usage{time.Since(p.started), cpu, p.peakRSS.Load()}
		}
		<-p.done // only a process that has just ended has no figures
	}
	state := p.cmd.ProcessState
	return Usage{p.ended.Sub(p.started), state.UserTime() + state.SystemTime(), p.finalPeakRSS()}
}

func (p *Process) failure(err error) error {
	lines := strings.Split(strings.TrimSpace(p.Log()), "\n")
	var tail strings.Builder
	for _, line := range lines[max(0, len(lines)-30):] {
		fmt.Fprintf(&tail, "\n  %.500s", line)
	}
	return fmt.Errorf("%s: %w; its log ends:%s", p.name, err, tail.String())
}
