package testbed

import (
	"context"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// KafkaPassword is Alice's, for PLAIN and SCRAM.
const KafkaPassword = "wonderland"

// KafkaOptions shape a broker. Its plain listener is always open.
type KafkaOptions struct {
	// FullSpeed gives the broker the optimizing compiler.
	FullSpeed bool
	// KDC adds a listener for SASL GSSAPI, without TLS.
	KDC *KDC
	// Certificates add a TLS listener for SASL PLAIN, SCRAM-SHA-256 and SCRAM-SHA-512.
	Certificates *Certificates
}

// Kafka is one broker that is its own controller. Addr is its plain listener.
type Kafka struct {
	*Server
	// GSSAPIAddr and TLSAddr are set if the options asked for those listeners.
	GSSAPIAddr, TLSAddr string
	// Client and Admin are connected to the plain listener.
	Client *kgo.Client
	Admin  *kadm.Client
}

// StartKafka returns once topics can be created.
func (b *Bed) StartKafka(ctx context.Context, o KafkaOptions) (*Kafka, error) {
	classPath, err := b.classPath(ctx, jarSet{name: "kafka-4.1.1",
		artifacts: []string{"org.apache.kafka:kafka_2.13:4.1.1", "org.slf4j:slf4j-simple:1.7.36"}})
	if err != nil {
		return nil, err
	}
	dir, err := b.subdir("kafka")
	if err != nil {
		return nil, err
	}
	ports, err := b.Ports(4)
	if err != nil {
		return nil, err
	}
	j := jvm{dir: dir, classPath: classPath}
	k := &Kafka{Server: &Server{bed: b, Port: ports[0], readyLine: "Kafka Server started"}}
	format := []string{"kafka.tools.StorageTool", "format", "--cluster-id", "Y29ubmVjdC10ZXN0YmVkIQ", "--config", "server.properties"}
	if o.KDC != nil {
		k.GSSAPIAddr = address("localhost", ports[2])
		j.flags = append(j.flags, o.KDC.jvmFlag())
	}
	if o.Certificates != nil {
		k.TLSAddr = address("localhost", ports[3])
		for _, mechanism := range []string{"SCRAM-SHA-256", "SCRAM-SHA-512"} {
			format = append(format, "--add-scram", fmt.Sprintf("%s=[name=%s,password=%s]", mechanism, Alice, KafkaPassword))
		}
	}
	if err := writeFiles(dir, map[string]string{"server.properties": k.properties(o, address(loopback, ports[1]))}); err != nil {
		return nil, err
	}
	if _, err := b.run(ctx, j.command("kafka-format", 256, format...)); err != nil {
		return nil, err
	}
	j.fullSpeed = o.FullSpeed
	k.command = j.command("kafka", 768, "kafka.Kafka", "server.properties")
	if err := k.Start(ctx); err != nil {
		return nil, err
	}
	k.Client, err = kgo.NewClient(kgo.SeedBrokers(k.Addr()), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.MaxBufferedRecords(100_000))
	if err != nil {
		return nil, err
	}
	k.Admin = kadm.NewClient(k.Client)
	return k, b.onClose(k.Client.Close)
}

func (k *Kafka) properties(o KafkaOptions, controller string) string {
	listeners := "PLAINTEXT://" + k.Addr() + ",CONTROLLER://" + controller
	lines := []string{
		"process.roles=broker,controller",
		"node.id=1",
		"controller.quorum.voters=1@" + controller,
		"controller.listener.names=CONTROLLER",
		"listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,KERBEROS:SASL_PLAINTEXT,TLS:SASL_SSL",
		"log.dirs=data",
		"log.cleaner.dedupe.buffer.size=4000000",
		"log.index.size.max.bytes=1048576",
		"auto.create.topics.enable=false",
		"offsets.topic.num.partitions=1",
		"offsets.topic.replication.factor=1",
		"transaction.state.log.num.partitions=1",
		"transaction.state.log.replication.factor=1",
		"transaction.state.log.min.isr=1",
		"group.initial.rebalance.delay.ms=0",
		"group.min.session.timeout.ms=1000",
	}
	if o.KDC != nil {
		listeners += ",KERBEROS://" + k.GSSAPIAddr
		lines = append(lines,
			"sasl.kerberos.service.name="+KafkaService,
			fmt.Sprintf("listener.name.kerberos.gssapi.sasl.jaas.config=com.sun.security.auth.module.Krb5LoginModule required "+
				`isInitiator=false useKeyTab=true storeKey=true keyTab="%s" principal="%s/localhost@%s";`, o.KDC.Keytab(KafkaService), KafkaService, Realm))
	}
	if o.Certificates != nil {
		const tls, security = "listener.name.tls.", "org.apache.kafka.common.security."
		listeners += ",TLS://" + k.TLSAddr
		lines = append(lines,
			tls+"ssl.keystore.type=PEM",
			tls+"ssl.keystore.location="+o.Certificates.serverKeyStore,
			tls+"sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
			tls+"plain.sasl.jaas.config="+security+fmt.Sprintf("plain.PlainLoginModule required user_%s=%q;", Alice, KafkaPassword),
			tls+"scram-sha-256.sasl.jaas.config="+security+"scram.ScramLoginModule required;",
			tls+"scram-sha-512.sasl.jaas.config="+security+"scram.ScramLoginModule required;")
	}
	return strings.Join(append(lines, "listeners="+listeners), "\n")
}
