package kafka

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"
)

func TestLoggerShowsEachFaultWithoutFlooding(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var logs strings.Builder
		logger := newLogger(service.NewLoggerFromSlog(slog.New(slog.NewTextHandler(&logs, nil))))
		for range 45 {
			logger.Log(kgo.LogLevelWarn, "unable to open connection", "addr", "k1:9092", "err", errors.New("refused"))
			logger.Log(kgo.LogLevelError, "closing", "err", context.Canceled)
			time.Sleep(time.Second)
		}
		logger.Log(kgo.LogLevelError, "unable to initialize sasl")
		require.Equal(t, 2, strings.Count(logs.String(), "addr: k1:9092, err: refused"))
		require.Contains(t, logs.String(), "unable to initialize sasl")
		require.NotContains(t, logs.String(), "closing")
	})
}
