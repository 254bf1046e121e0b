package raftlog

import (
	"github.com/tinylib/msgp/msgp"

	"github.com/consul-init/consul-init/internal/consul/consulapi"
)

// The numbers are hashicorp/raft's.
const (
	typeConfiguration = 5
	suffrageVoter     = 0
)

type entry struct {
	index, kind uint64
	data        []byte
}

func decodeBoltEntry(value []byte) (e entry, err error) {
	_, err = readFields(value, func(name string, in []byte) (rest []byte, err error) {
		switch name {
		case "Index":
			e.index, rest, err = msgp.ReadUint64Bytes(in)
		case "Type":
			e.kind, rest, err = msgp.ReadUint64Bytes(in)
		case "Data":
			if msgp.IsNil(in) {
				return msgp.Skip(in)
			}
			// This takes both a string and bytes, which versions mix.
			e.data, rest, err = msgp.ReadMapKeyZC(in)
		default:
			rest, err = msgp.Skip(in)
		}
		return rest, err
	})
	return e, err
}

func decodeServers(data []byte) (servers []consulapi.RaftServer, err error) {
	_, err = readFields(data, func(name string, in []byte) ([]byte, error) {
		if name != "Servers" {
			return msgp.Skip(in)
		}
		count, rest, err := msgp.ReadArrayHeaderBytes(in)
		for ; err == nil && count > 0; count-- {
			var server consulapi.RaftServer
			server, rest, err = decodeServer(rest)
			servers = append(servers, server)
		}
		return rest, err
	})
	return servers, err
}

func decodeServer(data []byte) (s consulapi.RaftServer, rest []byte, err error) {
	rest, err = readFields(data, func(name string, in []byte) (rest []byte, err error) {
		switch name {
		case "ID":
			s.ID, rest, err = msgp.ReadStringBytes(in)
		case "Address":
			s.Address, rest, err = msgp.ReadStringBytes(in)
		case "Suffrage":
			var suffrage int64
			suffrage, rest, err = msgp.ReadInt64Bytes(in)
			s.Voter = suffrage == suffrageVoter
		default:
			rest, err = msgp.Skip(in)
		}
		return rest, err
	})
	return s, rest, err
}

// readFields calls readValue for each key of a MessagePack map.
func readFields(data []byte, readValue func(name string, in []byte) ([]byte, error)) ([]byte, error) {
	count, rest, err := msgp.ReadMapHeaderBytes(data)
	for ; err == nil && count > 0; count-- {
		var name string
		if name, rest, err = msgp.ReadStringBytes(rest); err == nil {
			rest, err = readValue(name, rest)
		}
	}
	return rest, err
}
