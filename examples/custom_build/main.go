// Command my-benthos is Benthos with the HBase components, and without Kafka or NATS.
package main

import (
	"context"
	"os"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"

	"github.com/connect/connect/cli"
	_ "github.com/connect/connect/plugins/file" // Benthos's own file input can lose rejected lines
	_ "github.com/connect/connect/plugins/hbase"
)

func main() {
	os.Exit(cli.Run(context.Background(), os.Args))
}
