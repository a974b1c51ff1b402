//go:build integration

package secure

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/connect/connect/tests/testbed"
)

func overKafkaTLS(authority *testbed.Certificates, mechanism, password string) fields {
	return fields{
		"seed_brokers": []string{kafka.TLSAddr}, "tls": fields{"enabled": true, "root_cas_file": authority.CA},
		"sasl": []fields{{"mechanism": mechanism, "username": testbed.Alice, "password": password}},
	}
}

func (j *job) consumer(broker fields) fields {
	return fields{
		"input":  fields{"redpanda": broker.with(fields{"topics": []string{j.table}, "consumer_group": j.table, "stop_at_end": true})},
		"output": fields{"hbase_upsert": j.fields.with(fields{"create_table": true})},
	}
}

func TestKafkaLoginsFeedKerberizedHBase(t *testing.T) {
	for name, broker := range map[string]fields{
		"GSSAPI":        {"seed_brokers": []string{kafka.GSSAPIAddr}, "sasl": []fields{{"mechanism": "GSSAPI", "kerberos": login(testbed.Alice)}}},
		"PLAIN":         overKafkaTLS(certificates, "PLAIN", testbed.KafkaPassword),
		"SCRAM-SHA-256": overKafkaTLS(certificates, "SCRAM-SHA-256", testbed.KafkaPassword),
		"SCRAM-SHA-512": overKafkaTLS(certificates, "SCRAM-SHA-512", testbed.KafkaPassword),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j := newJob(t, kerberized, viaKerberos(login(testbed.Alice)))
			require.NoError(t, kafka.CreateTopic(j.ctx, j.table, 2))
			producer := fields{"input": j.fileInput(), "output": fields{"redpanda": broker.with(fields{"topic": j.table})}}
			require.NoError(t, j.run(producer).Succeed(j.ctx))
			require.NoError(t, j.run(j.consumer(broker)).Succeed(j.ctx))
			j.requireStored(rowCount)
		})
	}
}

func TestKafkaRefusals(t *testing.T) {
	for cause, broker := range map[string]fields{
		"SASL_AUTHENTICATION_FAILED": overKafkaTLS(certificates, "SCRAM-SHA-512", wrongPassword),
		"unknown authority":          overKafkaTLS(strangers, "SCRAM-SHA-512", testbed.KafkaPassword),
		"no such service": {"seed_brokers": []string{kafka.GSSAPIAddr},
			"sasl": []fields{{"mechanism": "GSSAPI", "service_name": "nobody", "kerberos": login(testbed.Alice)}}},
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			j := newJob(t, kerberized, viaKerberos(login(testbed.Alice)))
			require.NoError(t, j.run(j.consumer(broker).with(fields{"output": fields{"drop": fields{}}})).WaitLog(j.ctx, cause))
		})
	}
}
