package testbed

import (
	"runtime/debug"
	"slices"
)

// Race reports whether this program has the race detector, so that a test can build connect the same way.
func Race() bool {
	build, known := debug.ReadBuildInfo()
	return known && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
