//go:build integration

package secure

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/connect/connect/tests/testbed"
)

var (
	connect      *testbed.Connect
	kdc          *testbed.KDC
	certificates *testbed.Certificates
	strangers    *testbed.Certificates // from an authority that no server knows
	kafka        *testbed.Kafka
	// kerberized requires Kerberos, and takes connections with and without mutual TLS.
	kerberized *testbed.HBase
	// encrypted requires mutual TLS, and has simple authentication.
	encrypted *testbed.HBase
)

func TestMain(m *testing.M) {
	bed, err := testbed.New()
	if err == nil {
		defer bed.Close()
		err = start(bed)
	}
	if err != nil {
		panic(fmt.Errorf("starting the servers: %w", err))
	}
	m.Run()
}

func start(bed *testbed.Bed) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 15*time.Minute)
	defer cancel()
	if certificates, err = bed.NewCertificates(); err != nil {
		return err
	}
	if strangers, err = bed.NewCertificates(); err != nil {
		return err
	}
	if kdc, err = bed.StartKDC(ctx, testbed.KDCOptions{MIT: strings.EqualFold(os.Getenv("TESTBED_KDC"), "mit")}); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		connect, err = bed.BuildConnect(ctx, testbed.Race())
		return err
	})
	group.Go(func() (err error) {
		kerberized, err = bed.StartHBase(ctx, testbed.HBaseOptions{KDC: kdc, Certificates: certificates, Proxied: true, SessionTimeout: time.Minute,
			Site: map[string]string{"hbase.server.netty.tls.supportplaintext": "true"}})
		return err
	})
	group.Go(func() (err error) {
		encrypted, err = bed.StartHBase(ctx, testbed.HBaseOptions{Certificates: certificates, SessionTimeout: time.Minute})
		return err
	})
	group.Go(func() (err error) {
		kafka, err = bed.StartKafka(ctx, testbed.KafkaOptions{KDC: kdc, Certificates: certificates})
		return err
	})
	return group.Wait()
}
