// Package testbed runs real HBase, Kafka, Kerberos and Flink servers, and the
// connect binary, as child processes on loopback. It needs Java 17 and Maven.
//
// A Bed owns everything that is started from it:
//
//	bed, err := testbed.New()
//	defer bed.Close()
//	hbase, err := bed.StartHBase(ctx, testbed.HBaseOptions{})
//	err = hbase.Witness.Create(ctx, "crm:orders", []string{"o"})
//
// Every method is safe for concurrent use, so servers can start in parallel.
// A context bounds the call that takes it, never the life of a server.
package testbed

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
)

// A Bed is a scratch folder and the processes that work in it.
type Bed struct {
	// Dir holds data, configuration and logs. Close removes it, unless the
	// environment sets TESTBED_KEEP.
	Dir string

	mu       sync.Mutex // guards the fields below; held throughout Close
	cleanups []func()
	closed   bool
}

var (
	openBeds        sync.Map // of *Bed
	handleInterrupt sync.Once
)

// New makes an empty bed. From then on an interrupt closes every open bed and
// ends the program.
func New() (*Bed, error) {
	dir, err := os.MkdirTemp("", "connect-testbed-")
	if err != nil {
		return nil, err
	}
	b := &Bed{Dir: dir}
	openBeds.Store(b, nil)
	handleInterrupt.Do(func() {
		signals := make(chan os.Signal, 1)
		signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
		go func() {
			<-signals
			for key := range openBeds.Range {
				// The lock is kept, so the bed's user waits for the exit
				// rather than reporting its killed processes as failures.
				bed := key.(*Bed)
				bed.mu.Lock()
				bed.closeLocked()
			}
			os.Exit(130)
		}()
	})
	return b, nil
}

// Close kills the bed's processes, waits for them, and frees its ports and files.
func (b *Bed) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closeLocked()
}

func (b *Bed) closeLocked() {
	if b.closed {
		return
	}
	b.closed = true
	for _, cleanup := range slices.Backward(b.cleanups) {
		cleanup()
	}
	if os.Getenv("TESTBED_KEEP") != "" {
		fmt.Fprintln(os.Stderr, "testbed: kept", b.Dir)
	} else {
		os.RemoveAll(b.Dir)
	}
	openBeds.Delete(b)
}

// onClose has Close call cleanup. A closed bed calls it at once.
func (b *Bed) onClose(cleanup func()) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		cleanup()
		return errors.New("the test bed is closed")
	}
	b.cleanups = append(b.cleanups, cleanup)
	return nil
}

func (b *Bed) subdir(name string) (string, error) {
	return os.MkdirTemp(b.Dir, name+"-")
}

// writeFiles writes each text under its name in dir.
func writeFiles(dir string, files map[string]string) error {
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			return err
		}
	}
	return nil
}
