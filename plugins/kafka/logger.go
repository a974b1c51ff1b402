package kafka

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"
)

const repeatAfter = 30 * time.Second

// A clientLogger passes the Kafka client's warnings and errors on. The client repeats them on every retry, so each
// kind appears at once and then only now and then.
type clientLogger struct {
	log *service.Logger

	mu   sync.Mutex           // guards last
	last map[string]time.Time // by the client's message, which is a constant
}

func newLogger(log *service.Logger) kgo.Logger {
	return &clientLogger{log: log, last: map[string]time.Time{}}
}

func (*clientLogger) Level() kgo.LogLevel { return kgo.LogLevelWarn }

func (l *clientLogger) Log(level kgo.LogLevel, message string, pairs ...any) {
	if level > kgo.LogLevelWarn || causedByClose(pairs) || !l.due(message) {
		return
	}
	var line strings.Builder
	for i := 0; i+1 < len(pairs); i += 2 {
		fmt.Fprintf(&line, ", %v: %v", pairs[i], pairs[i+1])
	}
	if level == kgo.LogLevelError {
		l.log.Errorf("Kafka: %s%s", message, &line)
	} else {
		l.log.Warnf("Kafka: %s%s", message, &line)
	}
}

func (l *clientLogger) due(message string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.last[message]) < repeatAfter {
		return false
	}
	l.last[message] = time.Now()
	return true
}

func causedByClose(pairs []any) bool {
	for _, value := range pairs {
		if err, ok := value.(error); ok && (errors.Is(err, context.Canceled) || errors.Is(err, kgo.ErrClientClosed)) {
			return true
		}
	}
	return false
}
