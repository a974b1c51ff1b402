// Command my-benthos is Benthos with the HBase components, and without Kafka or NATS.
package main

import (
	"context"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"

	_ "github.com/connect/connect/plugins/file" // Benthos's own file input can lose rejected lines
	"github.com/connect/connect/plugins/hbase"
)

func main() {
	service.RunCLI(context.Background(), hbase.CLIOptKeepOrder())
}
