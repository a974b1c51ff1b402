// Package prometheus registers the prometheus metrics exporter, with the field names of Redpanda Connect. Import it
// for that side effect. Benthos makes an exporter of that name its default.
package prometheus

import "github.com/redpanda-data/benthos/v4/public/service"

const (
	fieldHistograms     = "use_histogram_timing"
	fieldBuckets        = "histogram_buckets"
	fieldObjectives     = "summary_quantiles_objectives"
	fieldQuantile       = "quantile"
	fieldError          = "error"
	fieldProcessMetrics = "add_process_metrics"
	fieldGoMetrics      = "add_go_metrics"
	fieldPushURL        = "push_url"
	fieldPushInterval   = "push_interval"
	fieldPushJob        = "push_job_name"
	fieldPushAuth       = "push_basic_auth"
	fieldUsername       = "username"
	fieldPassword       = "password"
	fieldFile           = "file_output_path"
)

func spec() *service.ConfigSpec {
	return service.NewConfigSpec().Stable().
		Summary("Serves metrics for Prometheus at `/metrics` and `/stats`.").
		Description("It can also push them to a Pushgateway, or write them to a file, which suits jobs that end.").
		Fields(
			service.NewBoolField(fieldHistograms).
				Description("Whether timings are histograms in seconds, rather than summaries in nanoseconds.").
				Default(false).Advanced(),
			service.NewFloatListField(fieldBuckets).
				Description("The histograms' upper bounds in seconds. Empty means Prometheus's own, from 0.005 to 10.").
				Default([]any{}).Advanced(),
			service.NewObjectListField(fieldObjectives,
				service.NewFloatField(fieldQuantile).Description("The quantile, from 0 to 1.").Default(0.0),
				service.NewFloatField(fieldError).Description("Its allowed error, from 0 to 1.").Default(0.0),
			).Description("The summaries' quantiles.").Default([]any{
				map[string]any{fieldQuantile: 0.5, fieldError: 0.05},
				map[string]any{fieldQuantile: 0.9, fieldError: 0.01},
				map[string]any{fieldQuantile: 0.99, fieldError: 0.001},
			}).Advanced(),
			service.NewBoolField(fieldProcessMetrics).
				Description("Whether to add the process's CPU time, memory and open files.").Default(false).Advanced(),
			service.NewBoolField(fieldGoMetrics).
				Description("Whether to add the Go runtime's metrics.").Default(false).Advanced(),
			service.NewURLField(fieldPushURL).
				Description("A Pushgateway that gets the metrics at shutdown.").Optional().Advanced(),
			service.NewDurationField(fieldPushInterval).
				Description("How often to push while running as well.").Optional().Advanced(),
			service.NewStringField(fieldPushJob).
				Description("The job's name at the Pushgateway.").Default("benthos_push").Advanced(),
			service.NewObjectField(fieldPushAuth,
				service.NewStringField(fieldUsername).Description("The user.").Default(""),
				service.NewStringField(fieldPassword).Description("The password.").Default("").Secret(),
			).Description("Credentials for the Pushgateway.").Advanced(),
			service.NewStringField(fieldFile).
				Description("A file that gets the metrics at shutdown.").Default("").Advanced(),
		)
}
