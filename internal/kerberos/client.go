package kerberos

import "errors"

// A Client holds one principal's tickets. It is safe for concurrent use.
type Client struct{}

// NewClient reads the files that cfg names. It uses no network.
func NewClient(Config) (*Client, error) {
	return nil, errors.New("the Kerberos login is not written yet")
}

// Close forgets the tickets.
func (c *Client) Close() {}
