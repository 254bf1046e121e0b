package gossip

import (
	"bytes"
	"compress/lzw"
	"io"

	"github.com/tinylib/msgp/msgp"
)

// fields are those of all the records that we read, together. Their bytes point
// into the reply.
type fields struct {
	seqNo, nodes, userStateLen, port, incarnation, state uint32
	err, buf, name, addr, meta, versions                 []byte
}

func readRecord(data []byte) (f fields, rest []byte, err error) {
	count, rest, err := msgp.ReadMapHeaderBytes(data)
	for ; err == nil && count > 0; count-- {
		var name []byte
		if name, rest, err = msgp.ReadStringZC(rest); err != nil {
			break
		}
		switch number, raw := f.place(string(name)); {
		case msgp.IsNil(rest):
			rest = rest[1:]
		case number != nil:
			*number, rest, err = msgp.ReadUint32Bytes(rest)
		case raw != nil:
			// This takes both a string and bytes, which versions mix.
			*raw, rest, err = msgp.ReadMapKeyZC(rest)
		default:
			rest, err = msgp.Skip(rest)
		}
	}
	if err != nil {
		return fields{}, nil, errNotMemberlist
	}
	return f, rest, nil
}

func (f *fields) place(name string) (number *uint32, raw *[]byte) {
	switch name {
	case "SeqNo":
		number = &f.seqNo
	case "Nodes":
		number = &f.nodes
	case "UserStateLen":
		number = &f.userStateLen
	case "Port":
		number = &f.port
	case "Incarnation":
		number = &f.incarnation
	case "State":
		number = &f.state
	case "Error":
		raw = &f.err
	case "Buf":
		raw = &f.buf
	case "Name", "Node":
		raw = &f.name
	case "Addr":
		raw = &f.addr
	case "Meta":
		raw = &f.meta
	case "Vsn":
		raw = &f.versions
	}
	return number, raw
}

// decompress returns a message that is not compressed, and not empty.
func decompress(data []byte, limit int64) ([]byte, error) {
	if len(data) > 0 && data[0] == typeCompressed {
		f, _, err := readRecord(data[1:])
		if err != nil {
			return nil, err
		}
		if data, err = readAtMost(lzw.NewReader(bytes.NewReader(f.buf), lzw.LSB, 8), limit); err != nil {
			return nil, err
		}
	}
	if len(data) == 0 {
		return nil, errNotMemberlist
	}
	return data, nil
}

func readAtMost(r io.Reader, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(data)) > limit {
		return nil, errTooLarge
	}
	return data, err
}
