package raftlog

import (
	"encoding/binary"

	"github.com/tinylib/msgp/msgp"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
	"github.com/consul-init/consul-init/internal/consul/msgpack"
)

// The numbers are hashicorp/raft's.
const (
	typeConfiguration = 5
	suffrageVoter     = 0
)

// entry is one entry of the raft log.
type entry struct {
	index, term, kind uint64
	// data has not been read.
	data span
}

// servers reads a configuration entry.
func (e entry) servers() ([]consulapi.RaftServer, error) {
	data, err := e.data.readAll()
	if err != nil {
		return nil, err
	}
	return decodeServers(data)
}

// readBoltEntry reads an entry of raft.db, which is a MessagePack map, and steps over its data.
func readBoltEntry(key []byte, value span) (entry, error) {
	var e entry
	fields, rest, err := msgp.ReadMapHeaderBytes(value.loaded)
	if err != nil {
		return entry{}, errUnreadable
	}
	for range fields {
		var name []byte
		name, rest, err = msgp.ReadMapKeyZC(rest)
		if err != nil {
			return entry{}, errUnreadable
		}
		switch string(name) {
		case "Index":
			e.index, rest, err = msgp.ReadUint64Bytes(rest)
		case "Term":
			e.term, rest, err = msgp.ReadUint64Bytes(rest)
		case "Type":
			e.kind, rest, err = msgp.ReadUint64Bytes(rest)
		case "Data":
			e.data, value, err = splitAtData(value, rest)
			rest = value.loaded
		default:
			rest, err = msgp.Skip(rest)
		}
		if err != nil {
			return entry{}, errUnreadable
		}
	}

	if len(key) != 8 || binary.BigEndian.Uint64(key) != e.index {
		return entry{}, errUnreadable
	}
	return e, nil
}

// splitAtData returns an entry's data, unread, and the fields that follow it, read.
// rest is the end of value.loaded, from the data's header on.
func splitAtData(value span, rest []byte) (data, after span, err error) {
	headerSize, size, ok := bytesHeader(rest)
	if !ok {
		return span{}, span{}, errUnreadable
	}
	start := int64(len(value.loaded)-len(rest)) + headerSize
	data, err = value.part(start, size)
	if err != nil {
		return span{}, span{}, err
	}
	after, err = value.part(start+size, value.size-start-size)
	if err != nil {
		return span{}, span{}, err
	}
	after, err = after.load(after.size)
	return data, after, err
}

// bytesHeader reads the header of a MessagePack string, binary value or nil. Versions of Consul differ in which they write.
func bytesHeader(data []byte) (headerSize, size int64, ok bool) {
	const (
		fixStr, fixStrSize = 0xa0, 0x1f
		null               = 0xc0
		bin8, bin16, bin32 = 0xc4, 0xc5, 0xc6
		str8, str16, str32 = 0xd9, 0xda, 0xdb
	)
	var header [5]byte
	if copy(header[:], data) == 0 {
		return 0, 0, false
	}
	switch header[0] {
	case null:
		return 1, 0, true
	case bin8, str8:
		return 2, int64(header[1]), true
	case bin16, str16:
		return 3, int64(binary.BigEndian.Uint16(header[1:])), true
	case bin32, str32:
		return 5, int64(binary.BigEndian.Uint32(header[1:])), true
	}
	return 1, int64(header[0] & fixStrSize), header[0]&^fixStrSize == fixStr
}

// decodeServers reads the data of a configuration entry, which is MessagePack in both kinds of log:
//
//	{Servers: [{Suffrage: 0, ID: ..., Address: ...}, ...]}
func decodeServers(data []byte) ([]consulapi.RaftServer, error) {
	var servers []consulapi.RaftServer
	in := msgpack.FromBytes(data)
	for key := range in.Map() {
		if string(key) != "Servers" {
			in.Skip()
			continue
		}
		for range in.Array() {
			servers = append(servers, readServer(in))
		}
	}
	return servers, in.Err()
}

func readServer(in *msgpack.Reader) consulapi.RaftServer {
	var server consulapi.RaftServer
	for key := range in.Map() {
		switch string(key) {
		case "ID":
			server.ID = in.Text()
		case "Address":
			server.Address = in.Text()
		case "Suffrage":
			server.Voter = in.Int64() == suffrageVoter
		default:
			in.Skip()
		}
	}
	return server
}
