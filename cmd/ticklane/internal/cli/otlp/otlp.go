// Package otlp sends spans to a collector as OTLP over HTTP, as the standard
// variables say. OpenTelemetry's own client for that links gRPC and, through it,
// html/template, which together make the binary over a third larger.
package otlp

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v7"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
)

const (
	// retryFor is how long a batch is sent again, unless its context ends sooner.
	retryFor = time.Minute
	// mostReply is how many bytes of a reply are read.
	mostReply = 64 << 10
)

// A Client is the transport of an exporter of package otlptrace.
type Client struct {
	http       *http.Client
	url        string
	header     http.Header
	json, gzip bool
}

// NewClient always returns a Client. The error names the settings that it has ignored.
func NewClient(env Environment) (*Client, error) {
	endpoint, errEndpoint := env.endpoint()
	header, errHeader := env.header()
	timeout, errTimeout := env.timeout()
	security, errTLS := env.tls()
	asJSON, errProtocol := env.chooses("PROTOCOL", "http/protobuf", "http/json")
	gzip, errCompression := env.chooses("COMPRESSION", "none", "gzip")

	if header.Set("Content-Type", protobufType); asJSON {
		header.Set("Content-Type", jsonType)
	}
	if gzip {
		header.Set("Content-Encoding", "gzip")
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: security, ForceAttemptHTTP2: true, IdleConnTimeout: 90 * time.Second}
	c := &Client{http: &http.Client{Transport: transport, Timeout: timeout}, url: endpoint.String(), header: header, json: asJSON, gzip: gzip}
	return c, errors.Join(errEndpoint, errHeader, errTimeout, errTLS, errProtocol, errCompression)
}

// Start does nothing, since each request finds its own connection.
func (*Client) Start(context.Context) error { return nil }

// Stop closes the connections.
func (c *Client) Stop(context.Context) error {
	c.http.CloseIdleConnections()
	return nil
}

// UploadTraces sends a batch, and again while the collector is busy or out of reach.
func (c *Client) UploadTraces(ctx context.Context, spans []*tracepb.ResourceSpans) error {
	body, err := c.encode(spans)
	if err != nil {
		return err
	}
	_, err = backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, c.post(ctx, body) }, backoff.WithMaxElapsedTime(retryFor))
	return err
}

func (c *Client) post(ctx context.Context, body []byte) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return backoff.Permanent(err)
	}
	req.Header = c.header.Clone()
	resp, err := c.http.Do(req)
	if _, distrusted := errors.AsType[*tls.CertificateVerificationError](err); distrusted {
		return backoff.Permanent(err)
	} else if err != nil {
		return err
	}
	defer resp.Body.Close()
	reply, _ := io.ReadAll(io.LimitReader(resp.Body, mostReply)) // the status decides
	if resp.StatusCode/100 == 2 {
		mediaType, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
		return backoff.Permanent(rejection(mediaType, reply))
	}

	err = fmt.Errorf("%s answered %d: %.200q", c.url, resp.StatusCode, reply)
	switch resp.StatusCode {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		if seconds, _ := strconv.ParseInt(resp.Header.Get("Retry-After"), 10, 32); seconds > 0 {
			return backoff.RetryAfter(time.Duration(seconds)*time.Second, err)
		}
		return err
	}
	return backoff.Permanent(err)
}
