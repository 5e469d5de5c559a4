package otlp

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

const protobufType, jsonType = "application/x-protobuf", "application/json"

// encode returns the body of a request. TracesData has the same fields as the collector's request, whose package imports gRPC.
func (c *Client) encode(spans []*tracepb.ResourceSpans) ([]byte, error) {
	marshal := proto.Marshal
	if c.json {
		marshal = marshalJSON
	}
	body, err := marshal(&tracepb.TracesData{ResourceSpans: spans})
	if err != nil || !c.gzip {
		return body, err
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err = w.Write(body)
	err = errors.Join(err, w.Close())
	return packed.Bytes(), err
}

// idField cannot match inside a string, whose quotes are escaped.
var idField = regexp.MustCompile(`("(?:traceId|spanId|parentSpanId)": *)"([^"]*)"`)

// marshalJSON differs from Protobuf's JSON as OTLP demands: enums are numbers, and IDs are in hex.
func marshalJSON(m proto.Message) ([]byte, error) {
	text, err := protojson.MarshalOptions{UseEnumNumbers: true}.Marshal(m)
	return idField.ReplaceAllFunc(text, func(field []byte) []byte {
		parts := idField.FindSubmatch(field)
		id, _ := base64.StdEncoding.AppendDecode(nil, parts[2]) // protojson has just encoded it
		return fmt.Appendf(nil, `%s"%x"`, parts[1], id)
	}), err
}

// partialSuccess is what a collector says of a request that it has accepted.
type partialSuccess struct {
	RejectedSpans json.Number
	ErrorMessage  string
}

// rejection returns an error if a reply of success tells of rejected spans, or has a warning.
func rejection(mediaType string, reply []byte) error {
	var r struct{ PartialSuccess partialSuccess }
	p := &r.PartialSuccess
	switch mediaType {
	case jsonType:
		_ = json.Unmarshal(reply, &r) // the spans were accepted, whatever else it says
	case protobufType:
		partial, _ := protowire.ConsumeBytes(field(reply, 1))
		rejected, _ := protowire.ConsumeVarint(field(partial, 1))
		p.RejectedSpans = json.Number(fmt.Sprint(rejected))
		p.ErrorMessage, _ = protowire.ConsumeString(field(partial, 2))
	}
	if n, _ := p.RejectedSpans.Int64(); n != 0 || p.ErrorMessage != "" {
		return fmt.Errorf("the collector rejected %d spans: %.200q", n, p.ErrorMessage)
	}
	return nil
}

// field returns the encoded value of a Protobuf message's field, or nil.
func field(message []byte, number protowire.Number) []byte {
	for {
		found, _, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil
		} else if found == number {
			return message[protowire.SizeTag(number):size]
		}
		message = message[size:]
	}
}
