// Command connect runs Benthos pipelines that read, enrich and write HBase tables.
package main

import (
	"context"
	"os"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure/extended"

	"github.com/connect/connect/cli"
	_ "github.com/connect/connect/plugins/file"
	_ "github.com/connect/connect/plugins/hbase"
	_ "github.com/connect/connect/plugins/kafka"
	_ "github.com/connect/connect/plugins/nats"
	_ "github.com/connect/connect/plugins/prometheus"
)

func main() {
	os.Exit(cli.Run(context.Background(), os.Args))
}
