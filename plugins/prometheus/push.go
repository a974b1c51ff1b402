package prometheus

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/push"
	"github.com/redpanda-data/benthos/v4/public/service"
)

const pushTimeout = 10 * time.Second

// A pusher sends the metrics to a Pushgateway now and then, and when it closes.
type pusher struct {
	gateway *push.Pusher
	stop    context.CancelFunc
	running sync.WaitGroup
}

// startPusher returns nil if there is no gateway.
func startPusher(conf *service.ParsedConfig, metrics prometheus.Gatherer, log *service.Logger) (*pusher, error) {
	address, _ := conf.FieldString(fieldPushURL) // It fails only if the field is unset.
	if address == "" {
		return nil, nil
	}
	gateway, err := parseGateway(conf, address)
	if err != nil {
		return nil, err
	}
	var interval time.Duration
	if text, _ := conf.FieldString(fieldPushInterval); text != "" {
		if interval, err = conf.FieldDuration(fieldPushInterval); err != nil {
			return nil, err
		}
	}
	ctx, stop := context.WithCancel(context.Background())
	p := &pusher{gateway: gateway.Gatherer(metrics), stop: stop}
	p.running.Go(func() {
		for ticks := time.Tick(interval); ; { // It never ticks without an interval.
			select {
			case <-ticks:
				if err := p.push(ctx); err != nil && ctx.Err() == nil {
					log.Warn(err.Error())
				}
			case <-ctx.Done():
				return
			}
		}
	})
	return p, nil
}

func parseGateway(conf *service.ParsedConfig, address string) (*push.Pusher, error) {
	job, jobErr := conf.FieldString(fieldPushJob)
	user, userErr := conf.FieldString(fieldPushAuth, fieldUsername)
	password, passwordErr := conf.FieldString(fieldPushAuth, fieldPassword)
	if err := errors.Join(jobErr, userErr, passwordErr); err != nil {
		return nil, err
	}
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	u, err := url.Parse(address)
	if err != nil {
		return nil, errors.New("push_url is not a URL: write http://host:port")
	}
	// The client's errors quote the URL, so credentials leave it.
	if u.User != nil && user == "" {
		user = u.User.Username()
		password, _ = u.User.Password()
	}
	u.User = nil
	gateway := push.New(u.String(), job).Client(&http.Client{Timeout: pushTimeout})
	if user != "" {
		gateway.BasicAuth(user, password)
	}
	return gateway, gateway.Error()
}

func (p *pusher) push(ctx context.Context) error {
	if err := p.gateway.PushContext(ctx); err != nil {
		return fmt.Errorf("pushing metrics to push_url: %w", err)
	}
	return nil
}

func (p *pusher) close(ctx context.Context) error {
	p.stop()
	p.running.Wait()
	return p.push(ctx)
}
