package hbaseoutput

import (
	"errors"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/gate"
)

const fieldTrustOrder = "trust_order"

var errOrderUnknown = errors.New("`pipeline.threads` defaults to the core count here, which can reorder a row's changes before " +
	"they reach " + name + ". Set `pipeline.threads: 1` (the Kafka and JetStream inputs of connect do not need it), and then `" +
	fieldTrustOrder + ": true` on this output. A build of your own can instead pass hbase.CLIOptKeepOrder() to RunCLI, which covers `run`")

func trustOrderField() *service.ConfigField {
	return service.NewBoolField(fieldTrustOrder).Default(false).Advanced().
		Description("Promises that messages arrive in order: `pipeline.threads` is 1, or the input is this project's Kafka or JetStream input. " +
			"Needed only where `pipeline.threads` defaults to the core count: in `streams` mode, and in a build of your own.")
}

// requireOrder refuses to start where the engine's default would reorder messages.
func requireOrder(conf *service.ParsedConfig, res *service.Resources) error {
	trusted, err := conf.FieldBool(fieldTrustOrder)
	if err == nil && !trusted && !gate.OrderIsVouchedFor(res) {
		return errOrderUnknown
	}
	return err
}
