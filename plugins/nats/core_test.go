package nats

import (
	"errors"
	"fmt"
	"strconv"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"
)

func subscribe(b *broker, subject string) *nats.Subscription {
	sub, err := b.conn.SubscribeSync(subject)
	require.NoError(b.t, err)
	require.NoError(b.t, b.conn.Flush())
	return sub
}

func TestCoreInputReplaysInOrderAndAnswers(t *testing.T) {
	for replay, want := range map[bool]string{true: ackDone, false: ackRedeliver} {
		t.Run(want, func(t *testing.T) {
			b := newBroker(t, server.Options{})
			in, err := newInput(b.parse(inputSpec(), fmt.Sprintf("subject: a.*, replay: true, auto_replay_nacks: %t", replay)), service.MockResources())
			require.NoError(t, err)
			require.NoError(t, in.Connect(b.ctx))
			defer func() { require.NoError(t, in.Close(b.ctx)) }()
			answers := subscribe(b, "answers")
			require.NoError(t, b.conn.PublishMsg(&nats.Msg{
				Subject: "a.b", Reply: "answers", Data: []byte("1"), Header: nats.Header{"Colour": {"red"}, "nats_subject": {"x"}},
			}))
			_, batch, ack := b.next(in)
			for key, want := range map[string]string{"nats_subject": "a.b", "nats_reply_subject": "answers", "Colour": "red"} {
				got, _ := batch[0].MetaGet(key)
				require.Equal(t, want, got)
			}
			for n := 2; n <= 500; n++ {
				require.NoError(t, b.conn.Publish("a.b", []byte(strconv.Itoa(n))))
			}
			require.NoError(t, ack(b.ctx, errors.New("refused")))
			if replay {
				b.expect(in, 1, 500)
			} else {
				b.expect(in, 2, 500)
			}
			answer, err := answers.NextMsg(patience)
			require.NoError(t, err)
			require.Equal(t, want, string(answer.Data))
		})
	}
}

func TestOutputsKeepOrder(t *testing.T) {
	b := newStream(t, jetstream.LimitsPolicy)
	sub := subscribe(b, "copy.*")
	b.run(`
input: {generate: {count: 3000, interval: "", mapping: "root = counter()"}}
output: {nats_jetstream: {urls: [URL], subject: s.a, headers: {Double: "${! this * 2 }"}, max_in_flight: 1024}}`)
	b.run(`
input: {nats_jetstream: {urls: [URL], stream: S, stop_at_end: true}}
pipeline: {threads: 4, processors: [mapping: "root = this"]}
output: {nats: {urls: [URL], subject: "copy.${! this % 2 }", metadata: {include_prefixes: [Dou]}}}`)
	for n := 1; n <= 3000; n++ {
		msg, err := sub.NextMsg(patience)
		require.NoError(t, err)
		require.Equal(t, strconv.Itoa(n), string(msg.Data))
		require.Equal(t, "copy."+strconv.Itoa(n%2), msg.Subject)
		require.Equal(t, nats.Header{"Double": {strconv.Itoa(2 * n)}}, msg.Header)
	}
}

func TestJetStreamOutputRejectsOnlyWhatCannotBeStored(t *testing.T) {
	b := newStream(t, jetstream.LimitsPolicy)
	letters := subscribe(b, "letters")
	b.run(`
input:
  generate:
    count: 5
    batch_size: 5
    interval: ""
    mapping: |
      let i = counter() - 1
      meta to = ["s.a", "nowhere", "s.a 0\r\nPUB s.b", "s.a", "s.a"].index($i)
      root = if $i == 3 { "x".repeat(2000000) } else { $i }
output:
  nats_jetstream:
    urls: [URL]
    subject: ${! @to }
    dead_letter: {nats: {urls: [URL], subject: letters}, processors: [mapping: root = ""]}`)
	for _, cause := range []error{jetstream.ErrNoStreamResponse, nats.ErrBadSubject, nats.ErrMaxPayload} {
		letter, err := letters.NextMsg(patience)
		require.NoError(t, err)
		require.Contains(t, letter.Header.Get("dead_letter_cause"), cause.Error())
	}
	stream, err := b.js.Stream(b.ctx, "S")
	require.NoError(t, err)
	require.EqualValues(t, 2, stream.CachedInfo().State.Msgs)
}

func TestLogins(t *testing.T) {
	pair, err := nkeys.CreateUser()
	require.NoError(t, err)
	public, _ := pair.PublicKey()
	seed, _ := pair.Seed()
	for name, c := range map[string]struct {
		options server.Options
		login   nats.Option
		auth    string
	}{
		"token":    {server.Options{Authorization: "t"}, nats.Token("t"), "token: t"},
		"password": {server.Options{Username: "u", Password: "p"}, nats.UserInfo("u", "p"), "user: u, password: p"},
		"nkey":     {server.Options{Nkeys: []*server.NkeyUser{{Nkey: public}}}, nats.Nkey(public, pair.Sign), "nkey: " + string(seed)},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBroker(t, c.options, c.login)
			open := func(settings string) error {
				l, err := parseLink(b.parse(inputSpec(), "subject: a, "+settings), nil)
				require.NoError(t, err)
				defer l.close()
				_, err = l.open()
				return err
			}
			require.NoError(t, open("auth: {"+c.auth+"}"))
			require.ErrorContains(t, open(""), "Authorization")
			require.ErrorIs(t, open("tls: {enabled: true}, auth: {"+c.auth+"}"), nats.ErrSecureConnWanted)
		})
	}
}

func TestErrorsHoldNoSecretFromAURL(t *testing.T) {
	address := newBroker(t, server.Options{Authorization: "right"}, nats.Token("right")).server.Addr().String()
	for _, credentials := range []string{"hunter2", "u:hunter2", "u:hunter2%zz", "u:hunter2/x", "hunter2#x", "u:hunter2 x"} {
		conf, err := inputSpec().ParseYAML(fmt.Sprintf(`{subject: a, urls: ["nats://%s@%s"]}`, credentials, address), nil)
		require.NoError(t, err)
		l, err := parseLink(conf, nil)
		if err == nil {
			_, err = l.open()
		}
		require.Error(t, err)
		require.NotContains(t, err.Error(), "hunter2")
	}
}
