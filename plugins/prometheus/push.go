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

	"github.com/connect/connect/internal/fields"
)

const pushTimeout = 10 * time.Second

// A pusher sends the metrics to a Pushgateway now and then, and when it closes.
type pusher struct {
	gateway *push.Pusher
	stop    context.CancelFunc
	running sync.WaitGroup
}

// startPusher returns nil if there is no gateway, or a field is wrong.
func startPusher(f *fields.Reader, metrics prometheus.Gatherer, log *service.Logger) *pusher {
	address := f.String(fieldPushURL)
	if address == "" {
		return nil
	}
	gateway, err := readGateway(f, address)
	f.Check(nil, err)
	interval := f.Duration(fieldPushInterval)
	if f.Err() != nil {
		return nil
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
	return p
}

func readGateway(f *fields.Reader, address string) (*push.Pusher, error) {
	job := f.String(fieldPushJob)
	user := f.String(fieldPushAuth, fieldUsername)
	password := f.String(fieldPushAuth, fieldPassword)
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
