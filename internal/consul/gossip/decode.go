package gossip

import (
	"bytes"
	"compress/lzw"
	"io"

	"github.com/consul-init/consul-init/internal/consul/msgpack"
)

// record has the fields that we read from any of memberlist's maps. Its byte
// slices point into the message, so that a long member list is not copied.
type record struct {
	// Of a ping, an ack or a nack.
	seqNo uint32
	// Of an error.
	errorText []byte
	// Of a compressed message.
	compressed []byte
	// Of the header of a member list.
	nodes, userStateLen uint32
	// Of the header that a Listener sends.
	report []byte
	// Of a member. A ping has a name too.
	name, addr, meta, versions []byte
	port, incarnation, state   uint32
}

// readRecord reads the map at the start of data, and also returns what follows it.
func readRecord(data []byte) (record, []byte, error) {
	var r record
	in := msgpack.FromBytes(data)
	for key := range in.Map() {
		if in.SkipNil() {
			continue
		}
		switch string(key) {
		case "SeqNo":
			r.seqNo = in.Uint32()
		case "Error":
			r.errorText = in.Bytes()
		case "Buf":
			r.compressed = in.Bytes()
		case "Nodes":
			r.nodes = in.Uint32()
		case "UserStateLen":
			r.userStateLen = in.Uint32()
		case "Report":
			r.report = in.Bytes()
		case "Name", "Node":
			r.name = in.Bytes()
		case "Addr":
			r.addr = in.Bytes()
		case "Meta":
			r.meta = in.Bytes()
		case "Vsn":
			r.versions = in.Bytes()
		case "Port":
			r.port = in.Uint32()
		case "Incarnation":
			r.incarnation = in.Uint32()
		case "State":
			r.state = in.Uint32()
		default:
			in.Skip()
		}
	}
	if in.Err() != nil {
		return record{}, nil, errNotMemberlist
	}
	return r, in.Rest(), nil
}

// decompress unwraps a compressed message, and returns any other as it is. The result is never empty.
func decompress(data []byte, limit int64) ([]byte, error) {
	if len(data) > 0 && data[0] == typeCompressed {
		wrapper, _, err := readRecord(data[1:])
		if err != nil {
			return nil, err
		}
		data, err = readAtMost(lzw.NewReader(bytes.NewReader(wrapper.compressed), lzw.LSB, 8), limit)
		if err != nil {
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
