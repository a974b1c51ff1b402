// Package file replaces Benthos's file, csv and stdin inputs and its lines scanner, with the same fields and metadata.
//
// Benthos's own (v4.60.0) can end with status 0 after losing lines. They stop replaying nacked messages once they have
// read the last file, skip the rest of a file after a read error, and take no line above 64 KiB. These give each message
// a position, and end the run with status 1 unless every message was delivered.
package file

import (
	// These register first, so that ours win.
	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
)
