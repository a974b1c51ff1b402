package nats

import (
	"testing"

	"go.uber.org/goleak"
)

// Every test closes its components, so this shows that Close leaves nothing behind.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }
