package kerberos

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
	"github.com/jcmturner/gokrb5/v8/messages"
)

const (
	kdcTimeout       = 5 * time.Second // for one KDC to connect and answer
	maxKDCReplyBytes = 1 << 20
)

// send returns the first answer from one of realm's KDCs. A Kerberos error comes back as a refusalError.
func (c *Client) send(ctx context.Context, realm string, request []byte) ([]byte, error) {
	addresses, err := c.kdcs(ctx, realm)
	if err != nil {
		return nil, err
	}
	// A KDC that failed goes last, so that it cannot use up every caller's deadline.
	slices.SortStableFunc(addresses, func(a, b string) int { return c.kdcFailed[a].Compare(c.kdcFailed[b]) })
	for _, address := range addresses {
		var reply []byte
		if reply, err = roundTrip(ctx, address, request); err == nil {
			var refusal messages.KRBError
			if refusal.Unmarshal(reply) != nil {
				return reply, nil
			}
			if err = (refusalError{refusal}); refusal.ErrorCode != errorcode.KDC_ERR_SVC_UNAVAILABLE {
				return nil, err
			}
		}
		c.kdcFailed[address] = time.Now()
		if ctx.Err() != nil {
			err = ctx.Err()
			break
		}
	}
	return nil, fmt.Errorf("KDC unreachable: no answer over TCP from %s; check the realm %s in krb5.conf, and the network: %w",
		strings.Join(addresses, ", "), realm, err)
}

func (c *Client) kdcs(ctx context.Context, realm string) ([]string, error) {
	var addresses []string
	for _, entry := range c.conf.all("realms", realm, "kdc") {
		for address := range strings.FieldsSeq(entry) {
			if strings.Contains(address, "://") {
				continue
			}
			address = strings.TrimPrefix(strings.TrimPrefix(address, "tcp/"), "udp/")
			if _, _, err := net.SplitHostPort(address); err != nil {
				address = net.JoinHostPort(strings.Trim(address, "[]"), "88")
			}
			addresses = append(addresses, address)
		}
	}
	if addresses == nil && c.conf.enabled("dns_lookup_kdc") {
		// Without records the error below says what to do, whatever DNS's reason was.
		_, records, _ := net.DefaultResolver.LookupSRV(ctx, "kerberos", "tcp", realm+".")
		for _, r := range records {
			addresses = append(addresses, net.JoinHostPort(r.Target, strconv.Itoa(int(r.Port))))
		}
	}
	if addresses == nil {
		return nil, fmt.Errorf("no KDC is known for the realm %s: add a kdc line for it to krb5.conf (HTTPS proxies are not supported)", realm)
	}
	return addresses, nil
}

func roundTrip(ctx context.Context, address string, request []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, kdcTimeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Unix(1, 0)) })()

	if _, err := conn.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(request))), request...)); err != nil {
		return nil, err
	}
	var size uint32
	if err := binary.Read(conn, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size > maxKDCReplyBytes {
		return nil, fmt.Errorf("%s announced a reply of %d bytes, so it is no KDC", address, size)
	}
	reply := make([]byte, size)
	_, err = io.ReadFull(conn, reply)
	return reply, err
}
