package raftlog

import (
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
	data              []byte
}

// decodeBoltEntry reads an entry of raft.db, which is a MessagePack map.
func decodeBoltEntry(value []byte) (entry, error) {
	var e entry
	in := msgpack.FromBytes(value)
	for key := range in.Map() {
		switch string(key) {
		case "Index":
			e.index = in.Uint64()
		case "Term":
			e.term = in.Uint64()
		case "Type":
			e.kind = in.Uint64()
		case "Data":
			if !in.SkipNil() {
				e.data = in.Bytes()
			}
		default:
			in.Skip()
		}
	}
	return e, in.Err()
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
