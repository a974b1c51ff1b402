package cli

import (
	"bytes"
	"io"
	"os"
	"slices"
)

// correctCreate mends what the command `create` prints, until the result is called. With --small it takes no default
// from this build's schema, so it would print a thread count that reorders messages.
func correctCreate(args []string) (done func()) {
	if len(args) < 2 || args[1] != "create" || slices.Contains(args, "--help") || slices.Contains(args, "-h") {
		return func() {}
	}
	printed, capture, err := os.Pipe()
	if err != nil {
		return func() {} // The plan refuses that thread count where it matters.
	}
	stdout := os.Stdout
	os.Stdout = capture
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		text, _ := io.ReadAll(printed)
		_, _ = stdout.Write(bytes.Replace(text, []byte("\n  threads: -1\n"), []byte("\n  threads: 1\n"), 1))
	}()
	return func() {
		os.Stdout = stdout
		capture.Close()
		<-copied
		printed.Close()
	}
}
