package delivery

import (
	"errors"
	"fmt"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// A Run is one life of the engine. It collects what must make the process's exit status 1, since Benthos gives a
// component no way to fail its stream. It is safe for concurrent use.
type Run struct {
	mu       sync.Mutex // guards the fields below
	host     Host
	failures []error
	jobs     map[*Source]string // the finite inputs that have not ended, with their names
}

// A Host is the program that runs the engine, as far as it has made itself known.
type Host struct {
	// OneThread says that pipeline.threads is 1 unless the user chose otherwise.
	OneThread bool
	// ReportsErr says that the host turns Run.Err into its exit status.
	ReportsErr bool
	// Stop, if set, starts a graceful shutdown of the whole process.
	Stop func()
	// Interrupted, if set, reports whether the shutdown was asked for from outside.
	Interrupted func() bool
}

type runKey struct{}

// RunOf returns the run that a component belongs to.
func RunOf(res *service.Resources) *Run {
	run, _ := res.GetOrSetGeneric(runKey{}, &Run{jobs: map[*Source]string{}})
	return run.(*Run) // the key is private
}

// SetHost must be called before components are built.
func (r *Run) SetHost(host Host) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.host = host
}

// Host returns what SetHost was given, or the zero Host.
func (r *Run) Host() Host {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.host
}

// Err says why the job is not done, once the engine has stopped. It is nil if it is done, or was endless.
func (r *Run) Err() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	err := errors.Join(r.failures...)
	for _, name := range r.jobs {
		if err == nil {
			err = fmt.Errorf("stopped before the end of %s, so the job is not done", name)
		}
	}
	return err
}

func (r *Run) fail(cause error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, known := range r.failures {
		if errors.Is(cause, known) || cause.Error() == known.Error() {
			return
		}
	}
	r.failures = append(r.failures, cause)
}

// abort fails the run and, where the process runs nothing else, ends it.
func (r *Run) abort(cause error) {
	r.fail(cause)
	if stop := r.Host().Stop; stop != nil {
		stop()
	}
}

func (r *Run) interrupted() bool {
	interrupted := r.Host().Interrupted
	return interrupted != nil && interrupted()
}

func (r *Run) beginJob(s *Source, name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.jobs[s] = name
}

func (r *Run) endJob(s *Source) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.jobs, s)
}
