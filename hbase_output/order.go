package hbaseoutput

import (
	"errors"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/connect/connect/internal/delivery"
	"github.com/connect/connect/internal/fields"
	"github.com/connect/connect/internal/plan"
)

const fieldTrustOrder = "trust_order"

var errOrderUnknown = errors.New("`pipeline.threads` defaults to the core count here, which can reorder a row's changes before " +
	"they reach " + name + ". Set `pipeline.threads: 1` (the Kafka and JetStream inputs of connect do not need it), and then `" +
	fieldTrustOrder + ": true` on this output. A build of your own can instead call cli.Run, which checks this itself")

func trustOrderField() *service.ConfigField {
	return service.NewBoolField(fieldTrustOrder).Default(false).Advanced().
		Description("Promises that each row's changes arrive in order, where the plan cannot tell or there is none: behind `group_by` " +
			"or several threads, beside another output for the same cells, and in a pipeline that `connect run` did not read.")
}

// requireOrder refuses to start where the engine's default would reorder messages.
func requireOrder(conf *service.ParsedConfig, res *service.Resources) error {
	trusted := fields.NewReader(conf).Bool(fieldTrustOrder)
	if !trusted && !delivery.RunOf(res).Host().OneThread && !plan.For(conf).Planned {
		return errOrderUnknown
	}
	return nil
}
