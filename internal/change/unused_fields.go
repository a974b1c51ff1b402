package change

import (
	"slices"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/schema"
)

// A field that no message has had after this many, or this long, is usually a typo.
const (
	unusedAfterMessages = 10_000
	unusedAfterTime     = time.Minute
)

// UnusedFields warns once of each declared field that no message has carried.
type UnusedFields struct {
	columns []schema.Column
	log     *service.Logger

	mu       sync.Mutex // guards the fields below
	settled  []bool     // by column: seen, or warned of
	messages int
	since    time.Time
}

func NewUnusedFields(s *schema.Schema, log *service.Logger) *UnusedFields {
	return &UnusedFields{columns: s.Columns, log: log, settled: make([]bool, len(s.Columns))}
}

func (u *UnusedFields) Observe(present []bool, messages int) {
	if !slices.Contains(present, true) { // deletes carry no fields
		return
	}
	u.mu.Lock()
	for i, seen := range present {
		u.settled[i] = u.settled[i] || seen
	}
	if u.messages == 0 {
		u.since = time.Now()
	}
	u.messages += messages
	due := u.messages >= unusedAfterMessages || time.Since(u.since) >= unusedAfterTime
	u.mu.Unlock()
	if due {
		u.Warn()
	}
}

func (u *UnusedFields) Warn() {
	u.mu.Lock()
	defer u.mu.Unlock()
	for i := range u.columns {
		if column := &u.columns[i]; !u.settled[i] && u.messages > 0 {
			u.settled[i] = true
			u.log.Warnf("None of %d messages had %s, for column %s. Check its spelling and letter case.", u.messages, column.Source, column)
		}
	}
}
