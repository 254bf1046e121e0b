package consulapi

import (
	"encoding/binary"
	"errors"
	"io"
	"net"

	"github.com/tinylib/msgp/msgp"

	"github.com/consul-init/consul-init/internal/host/neterr"
)

const (
	maxSessionSize = 64 << 10
	maxTextSize    = 4 << 10
)

// session speaks Go's net/rpc in MessagePack: a header and a body, each way.
type session struct {
	out io.Writer
	in  *msgp.Reader
	// left is what may still be read.
	left *io.LimitedReader
	// unsent goes out with the next request. A write of its own could meet a
	// closed socket, and hide the TLS alert that says why.
	unsent []byte
}

func newSession(conn io.ReadWriter) *session {
	left := &io.LimitedReader{R: conn}
	s := &session{out: conn, in: msgp.NewReader(left), left: left, unsent: []byte{protocolRPC}}
	s.in.SetMaxRecursionDepth(8)
	s.allow(maxSessionSize, maxTextSize)
	return s
}

// allow bounds all further replies together, and each text or list in them.
func (s *session) allow(all int64, each uint32) {
	s.left.N = all
	s.in.SetMaxElements(each)
	s.in.SetMaxStringLength(uint64(each))
}

// call calls a method that takes no arguments.
func (s *session) call(method string, readBody func(*msgp.Reader) error) error {
	return s.callWith(method, msgp.AppendMapHeader(nil, 0), readBody)
}

func (s *session) ping() error { return s.call("Status.Ping", (*msgp.Reader).Skip) }

func (s *session) callWith(method string, args []byte, readBody func(*msgp.Reader) error) error {
	request := msgp.AppendMapHeader(s.unsent, 1)
	request = msgp.AppendString(msgp.AppendString(request, "ServiceMethod"), method)
	s.unsent = nil
	if _, err := s.out.Write(append(request, args...)); err != nil {
		return err
	}
	var answered, refusal string
	err := readFields(s.in, func(name string) (err error) {
		switch name {
		case "ServiceMethod":
			answered, err = s.in.ReadString()
		case "Error":
			refusal, err = s.in.ReadString()
		default:
			err = s.in.Skip()
		}
		return err
	})
	switch {
	case err != nil:
	case answered != method:
		return ErrGarbled
	case refusal != "":
		return errors.New(refusal)
	default:
		err = readBody(s.in)
	}
	if _, ofSocket := errors.AsType[*net.OpError](err); err == nil || ofSocket || neterr.Dropped(err) {
		return err
	}
	return ErrGarbled
}

// appendText avoids the header that msgp gives a text of middling length, which Consul's MessagePack may predate.
func appendText(args []byte, text string) []byte {
	const string32 = 0xdb
	return append(binary.BigEndian.AppendUint32(append(args, string32), uint32(len(text))), text...)
}

// readFields calls readValue for each key of a map.
func readFields(in *msgp.Reader, readValue func(name string) error) error {
	count, err := in.ReadMapHeader()
	for ; err == nil && count > 0; count-- {
		var name string
		if name, err = in.ReadString(); err == nil {
			err = readValue(name)
		}
	}
	return err
}

// readEach calls readItem for each item of a list, which may be nil.
func readEach(in *msgp.Reader, readItem func() error) error {
	if in.IsNil() {
		return in.ReadNil()
	}
	count, err := in.ReadArrayHeader()
	for ; err == nil && count > 0; count-- {
		err = readItem()
	}
	return err
}

// readField reads one field of a reply.
func readField(field string, read func(*msgp.Reader) error) func(*msgp.Reader) error {
	return func(in *msgp.Reader) error {
		return readFields(in, func(name string) error {
			if name == field {
				return read(in)
			}
			return in.Skip()
		})
	}
}
