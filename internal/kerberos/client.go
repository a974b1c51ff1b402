package kerberos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
)

const (
	// While a ticket is still valid, replacing it may take renewTimeout, and after a failure waits for renewPause.
	renewTimeout = 2 * time.Second
	renewPause   = 30 * time.Second
)

var errClosed = errors.New("the Kerberos client is closed")

// A Client holds one principal's tickets. It is safe for concurrent use.
//
// Tickets matter only while a connection is being opened, so there is no background renewal. Start replaces a ticket
// once four fifths of its life have passed, and uses the old one to its end if the KDC is away.
type Client struct {
	name          principal
	keytab, cache string // one of them is set
	conf          *profile
	now           func() time.Time

	open  context.Context // ends at Close
	close context.CancelFunc

	turn      chan struct{} // a lock that a context can give up on; guards what follows
	tgt       *ticket       // from the keytab
	tickets   map[principal]*ticket
	kdcFailed map[string]time.Time
}

// NewClient reads the files that cfg names. It uses no network.
func NewClient(cfg Config) (*Client, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	wanted, err := parseOwnPrincipal(cfg.Principal)
	if err != nil {
		return nil, err
	}
	conf, err := loadProfile(cfg.Krb5Conf)
	if err != nil {
		return nil, err
	}
	c := &Client{
		keytab: cfg.Keytab, conf: conf,
		// The wall clock, unlike the monotonic one, keeps running while a machine is suspended.
		now:  func() time.Time { return time.Now().Round(0) },
		turn: make(chan struct{}, 1), tickets: map[principal]*ticket{}, kdcFailed: map[string]time.Time{},
	}
	if c.keytab != "" {
		if c.name, err = keytabPrincipal(c.keytab, wanted, conf.libdefault("default_realm")); err == nil {
			_, err = loginKeys(c.keytab, c.name)
		}
	} else {
		c.cache = cacheName(cfg.CCache, conf)
		var cache ticketCache
		cache, err = c.readCacheOf(wanted)
		c.name = cache.owner
	}
	if err != nil {
		return nil, err
	}
	c.open, c.close = context.WithCancel(context.Background())
	return c, nil
}

// Principal is the full name that the client logs in as.
func (c *Client) Principal() string { return c.name.String() }

// Close ends any request to a KDC and fails later ones. Established connections keep working.
func (c *Client) Close() { c.close() }

// ticketFor tries host as it is written, and asks DNS for its other names only if the KDC does not know that one.
func (c *Client) ticketFor(ctx context.Context, service, host string) (principal, *ticket, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.open, cancel)()

	name, t, err := c.serviceTicket(ctx, service, host)
	if _, unknown := refusedWith(err, errorcode.KDC_ERR_S_PRINCIPAL_UNKNOWN); unknown && hasHostPlaceholder(service) {
		for _, alias := range c.canonicalNames(ctx, host) {
			if name, t, err := c.serviceTicket(ctx, service, alias); err == nil {
				return name, t, nil
			}
		}
	}
	return name, t, err
}

// canonicalNames returns what DNS calls host, as far as krb5.conf trusts DNS. A failed lookup adds no name.
func (c *Client) canonicalNames(ctx context.Context, host string) []string {
	if !c.conf.enabled("dns_canonicalize_hostname") {
		return nil
	}
	var names []string
	if net.ParseIP(host) == nil {
		if name, err := net.DefaultResolver.LookupCNAME(ctx, host); err == nil {
			names = append(names, name)
		}
	}
	if c.conf.enabled("rdns") {
		if addresses, err := net.DefaultResolver.LookupHost(ctx, host); err == nil {
			reverse, _ := net.DefaultResolver.LookupAddr(ctx, addresses[0])
			names = append(names, reverse...)
		}
	}
	return names
}

func (c *Client) serviceTicket(ctx context.Context, service, host string) (principal, *ticket, error) {
	name, err := parsePrincipal(service, host)
	if err != nil {
		return name, nil, err
	}
	_, instance, _ := strings.Cut(name.name, "/")
	name.realm = cmp.Or(name.realm, c.conf.realmOf(instance), c.conf.libdefault("default_realm"), c.name.realm)

	if c.open.Err() != nil {
		return name, nil, errClosed
	}
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return name, nil, fmt.Errorf("waiting for the KDC: %w", ctx.Err())
	}

	t := c.tickets[name]
	switch now := c.now(); {
	case t == nil || !now.Before(t.expires):
		if t, err = c.fetch(ctx, name); err != nil {
			return name, nil, err
		}
	case t.doubted.Load() || !now.Before(t.renew):
		brief, cancel := context.WithTimeout(ctx, renewTimeout)
		defer cancel()
		if fresh, err := c.fetch(brief, name); err == nil {
			t = fresh
		} else {
			t.renew = now.Add(renewPause)
		}
	}
	c.tickets[name] = t
	t.doubted.Store(true)
	return name, t, nil
}

func (c *Client) fetch(ctx context.Context, service principal) (*ticket, error) {
	tgt, err := c.login(ctx)
	if err != nil {
		return nil, fmt.Errorf("logging in to Kerberos as %s: %w", c.name, err)
	}
	t, err := c.obtain(ctx, tgt, service)
	if err != nil {
		var refusal refusalError
		if errors.As(err, &refusal) && refusal.ErrorCode != errorcode.KDC_ERR_S_PRINCIPAL_UNKNOWN {
			c.tgt = nil // the KDC may no longer honour it
		}
		return nil, fmt.Errorf("getting a Kerberos ticket for %s: %w", service, err)
	}
	return t, nil
}

// login returns a ticket-granting ticket. A cache is read each time, so that kinit can refresh it.
func (c *Client) login(ctx context.Context) (*ticket, error) {
	now := c.now()
	if c.keytab == "" {
		cache, err := c.readCacheOf(c.name)
		if err == nil && !now.Before(cache.tgt.expires) {
			err = fmt.Errorf("the ticket in %s expired at %s: run kinit, or set keytab", c.cache, cache.tgt.expires.UTC().Format(time.RFC3339))
		}
		return cache.tgt, err
	}
	if c.tgt == nil || !now.Before(c.tgt.renew) {
		tgt, err := c.loginWithKeytab(ctx)
		if err != nil {
			return nil, err
		}
		c.tgt = tgt
	}
	return c.tgt, nil
}

// readCacheOf reads the cache, which must be owner's unless owner is empty.
func (c *Client) readCacheOf(owner principal) (ticketCache, error) {
	cache, err := readCache(c.cache)
	if err == nil && owner.name != "" && !owner.names(cache.owner) {
		return ticketCache{}, fmt.Errorf("the ticket cache %s belongs to %s: run kinit as %s, or set keytab", c.cache, cache.owner, owner)
	}
	return cache, err
}
