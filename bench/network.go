package main

import (
	"context"
	"fmt"
	"time"

	"github.com/connect/connect/tests/testbed"
)

const networkCustomers = 200_000

func networkSuite() (scenarios []scenario) {
	plain, kerberos := sideCluster("plain", networkCustomers), sideCluster("Kerberos", networkCustomers)
	tls, proxied := sideCluster("TLS", networkCustomers), sideCluster("proxied", networkCustomers)
	kerberos.secure, tls.secure = withKerberos, withTLS
	proxied.servers, proxied.proxied = 2, true

	const ms = time.Millisecond
	for _, network := range []struct {
		name       string
		cluster    *cluster
		roundTrips []time.Duration // to each region server
	}{
		{"plain", plain, nil},
		{"kerberos", kerberos, nil},
		{"tls", tls, nil},
		{"2ms", proxied, []time.Duration{2 * ms, 2 * ms}},
		{"20ms", proxied, []time.Duration{20 * ms, 20 * ms}},
		{"slow-server", proxied, []time.Duration{0, 100 * ms}},
	} {
		joining := job{name: "lookup-" + network.name, base: "lookup", input: orders(30_000)}
		if network.roundTrips != nil {
			// Flink's synchronous lookups, its fastest on loopback, would wait out a round trip for each row.
			joining.sqlEdits = map[string]string{"'crm:customers',": "'crm:customers', 'lookup.async' = 'true',"}
		}
		for _, j := range []job{writing("write-"+network.name, orders(200_000), nil), joining} {
			// Flink's HBase 2.2 client has no TLS, and the test bed's Flink has no Kerberos login.
			j.flink = network.cluster.secure == nil
			scenarios = append(scenarios, scenario{j.name, network.cluster, func(ctx context.Context, r *rig) error {
				for i, delay := range network.roundTrips {
					r.hbase.RegionServers[i].Proxy.SetRoundTrip(delay)
				}
				_, err := r.compare(ctx, j)
				return err
			}})
		}
	}
	return scenarios
}

func withKerberos(ctx context.Context, bed *testbed.Bed, o *testbed.HBaseOptions) (_ edits, err error) {
	if o.KDC, err = bed.StartKDC(ctx, testbed.KDCOptions{}); err != nil {
		return nil, err
	}
	return edits{
		"kerberos": fmt.Sprintf("{keytab: %q, krb5_conf: %q, protection: privacy}", o.KDC.Keytab(testbed.Alice), o.KDC.Krb5Conf),
		"properties": fmt.Sprintf("{hbase.master.kerberos.principal: %q, hbase.regionserver.kerberos.principal: %q}",
			testbed.MasterPrincipal, testbed.RegionServerPrincipal),
	}, nil
}

func withTLS(_ context.Context, bed *testbed.Bed, o *testbed.HBaseOptions) (edits, error) {
	c, err := bed.NewCertificates()
	if err != nil {
		return nil, err
	}
	o.Certificates = c
	return edits{"tls": fmt.Sprintf("{enabled: true, root_cas_file: %q, client_certs: [{cert_file: %q, key_file: %q}]}", c.CA, c.ClientCert, c.ClientKey)}, nil
}
