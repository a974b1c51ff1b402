package schema

import (
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// A field that no message has had after this many, or this long, is usually a typo.
const (
	unusedAfterMessages = 10_000
	unusedAfterTime     = 10 * time.Second
)

// UnusedFields warns once of each declared field that no message has carried. It is safe for concurrent use.
type UnusedFields struct {
	names []string
	log   *service.Logger

	mu       sync.Mutex // guards the fields below
	settled  []bool     // by field: seen, or warned of
	messages int
	timer    *time.Timer // runs from the first message
}

// NewUnusedFields takes a name for each field, such as `field "id", for the row key`.
func NewUnusedFields(names []string, log *service.Logger) *UnusedFields {
	return &UnusedFields{names: names, log: log, settled: make([]bool, len(names))}
}

// Observe notes which fields any of some messages had.
func (u *UnusedFields) Observe(present []bool, messages int) {
	u.mu.Lock()
	for i, seen := range present {
		u.settled[i] = u.settled[i] || seen
	}
	if u.timer == nil && messages > 0 {
		u.timer = time.AfterFunc(unusedAfterTime, u.Warn)
	}
	u.messages += messages
	due := u.messages >= unusedAfterMessages
	u.mu.Unlock()
	if due {
		u.Warn()
	}
}

// Warn names the fields that have not been seen. Call it when the component closes.
func (u *UnusedFields) Warn() {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.messages == 0 {
		return
	}
	u.timer.Stop()
	for i, name := range u.names {
		if !u.settled[i] {
			u.settled[i] = true
			u.log.Warnf("None of %d messages had %s. Check its spelling and letter case.", u.messages, name)
		}
	}
}
