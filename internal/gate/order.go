package gate

import "github.com/redpanda-data/benthos/v4/public/service"

type orderKey struct{}

// VouchForOrder tells the outputs that pipeline.threads is 1 unless the user chose otherwise. A component can see
// neither that setting nor the input's own order, so only the build can say.
func VouchForOrder(res *service.Resources) { res.SetGeneric(orderKey{}, true) }

// OrderIsVouchedFor reports whether the build called VouchForOrder.
func OrderIsVouchedFor(res *service.Resources) bool {
	_, vouched := res.GetGeneric(orderKey{})
	return vouched
}
