package consulapi

import (
	"errors"
	"io"
	"net"

	"github.com/tinylib/msgp/msgp"

	"github.com/consul-init/consul-init/internal/consul/msgpack"
	"github.com/consul-init/consul-init/internal/host/neterr"
)

// The default limits: on all replies of a session together, and on each text or list in them.
const (
	maxSessionSize = 64 << 10
	maxTextSize    = 4 << 10
)

// session is one connection to the RPC port, which speaks Go's net/rpc in MessagePack.
// A request is a header map that names the method, and then a map of arguments. A reply
// is a header map that repeats the method and may hold an error, and then the result.
type session struct {
	out io.Writer
	in  *msgp.Reader
	// budget counts the bytes that may still be read.
	budget *io.LimitedReader
	// unsent is the protocol byte, which goes out with the first request. A write of
	// its own could meet a closed socket, and hide the TLS alert that says why.
	unsent []byte
}

// resultReader reads the result of a call. It leaves any error in the Reader.
type resultReader func(*msgpack.Reader)

func skipResult(in *msgpack.Reader) { in.Skip() }

func newSession(conn io.ReadWriter) *session {
	const maxNesting = 8
	budget := &io.LimitedReader{R: conn}
	s := &session{out: conn, in: msgp.NewReader(budget), budget: budget, unsent: []byte{protocolRPC}}
	s.in.SetMaxRecursionDepth(maxNesting)
	s.setLimits(maxSessionSize, maxTextSize)
	return s
}

// setLimits bounds all further replies together, and each text or list in them.
func (s *session) setLimits(total int64, each uint32) {
	s.budget.N = total
	s.in.SetMaxElements(each)
	s.in.SetMaxStringLength(uint64(each))
}

func (s *session) ping() error { return s.call("Status.Ping", skipResult) }

// call calls a method that takes no arguments.
func (s *session) call(method string, readResult resultReader) error {
	return s.callWith(method, arguments(nil), readResult)
}

func (s *session) callWith(method string, args []byte, readResult resultReader) error {
	if err := s.send(method, args); err != nil {
		return err
	}

	in := msgpack.FromStream(s.in)
	answeredMethod, refusal := readReplyHeader(in)
	switch {
	case in.Err() != nil:
		return explainReadError(in.Err())
	case answeredMethod != method:
		return ErrGarbled
	case refusal != "":
		return errors.New(refusal)
	}
	readResult(in)
	return explainReadError(in.Err())
}

func (s *session) send(method string, args []byte) error {
	request := msgp.AppendMapHeader(s.unsent, 1)
	request = msgp.AppendString(request, "ServiceMethod")
	request = msgp.AppendString(request, method)
	request = append(request, args...)
	s.unsent = nil
	_, err := s.out.Write(request)
	return err
}

func readReplyHeader(in *msgpack.Reader) (method, refusal string) {
	for key := range in.Map() {
		switch string(key) {
		case "ServiceMethod":
			method = in.Text()
		case "Error":
			refusal = in.Text()
		default:
			in.Skip()
		}
	}
	return method, refusal
}

// explainReadError keeps an error of the connection. Any other means that the reply is not Consul's.
func explainReadError(err error) error {
	_, ofSocket := errors.AsType[*net.OpError](err)
	if err == nil || ofSocket || neterr.Dropped(err) {
		return err
	}
	return ErrGarbled
}

// onlyField reads one field of a result, and skips the others.
func onlyField(name string, readValue resultReader) resultReader {
	return func(in *msgpack.Reader) {
		for key := range in.Map() {
			if string(key) == name {
				readValue(in)
			} else {
				in.Skip()
			}
		}
	}
}

// arguments is a MessagePack map of texts, and of flags that are true.
func arguments(texts map[string]string, flags ...string) []byte {
	args := msgp.AppendMapHeader(nil, uint32(len(texts)+len(flags)))
	for name, value := range texts {
		args = msgp.AppendString(args, name)
		args = msgpack.AppendString32(args, []byte(value))
	}
	for _, name := range flags {
		args = msgp.AppendString(args, name)
		args = msgp.AppendBool(args, true)
	}
	return args
}
