// Package oldhbase runs the binary against the oldest HBase that it supports. The test needs the build tag integration.
package oldhbase
