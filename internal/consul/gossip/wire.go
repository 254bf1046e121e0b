package gossip

import (
	"encoding/binary"
	"errors"

	"github.com/tinylib/msgp/msgp"

	"github.com/consul-init/consul-init/internal/consul/msgpack"
)

// A message of memberlist's is one of these bytes and then, for most types, a
// MessagePack map. The compound, compressed, encrypted and checksummed types wrap other messages.
const (
	typePing         = 0
	typeIndirectPing = 1
	typeAck          = 2
	typeAlive        = 4
	typeDead         = 5
	typePushPull     = 6
	typeCompound     = 7
	typeUser         = 8
	typeCompressed   = 9
	typeEncrypted    = 10
	typeNack         = 11
	typeChecksummed  = 12
	typeError        = 13
)

var (
	errNotMemberlist = errors.New("not a memberlist reply")
	errTooLarge      = errors.New("the reply is larger than the limit")
)

// message builds a MessagePack map, field by field.
type message []byte

// newMessage starts a message of a type. The caller must add exactly so many fields.
func newMessage(kind byte, fields uint32) message { return message{kind}.record(fields) }

// record starts a further map.
func (m message) record(fields uint32) message { return msgp.AppendMapHeader(m, fields) }

func (m message) number(name string, value uint32) message {
	return msgp.AppendUint32(msgp.AppendString(m, name), value)
}

func (m message) flag(name string, value bool) message {
	return msgp.AppendBool(msgp.AppendString(m, name), value)
}

// raw adds a field that is a string or a []byte to memberlist.
func (m message) raw(name string, value []byte) message {
	return msgpack.AppendString32(msgp.AppendString(m, name), value)
}

// pingMessage asks for an ack. If name is set, an agent of another name sends none.
func (c Client) pingMessage(seqNo uint32, name string) message {
	return newMessage(typePing, 3).
		number("SeqNo", seqNo).
		raw("Node", []byte(name)).
		raw("SourceNode", []byte(c.Source))
}

// indirectPingMessage makes a member ping target for us. That member passes the
// ack on at once, or sends a nack after half a second.
func indirectPingMessage(seqNo uint32, target Member) message {
	return newMessage(typeIndirectPing, 5).
		number("SeqNo", seqNo).
		flag("Nack", true).
		raw("Node", []byte(target.Name)).
		raw("Target", target.rawAddr).
		number("Port", uint32(target.Addr.Port()))
}

// compound makes one packet of several short messages: their count in one
// byte, the length of each in two bytes, and then the messages.
func compound(messages ...message) message {
	packet := message{typeCompound, byte(len(messages))}
	for _, m := range messages {
		packet = binary.BigEndian.AppendUint16(packet, uint16(len(m)))
	}
	for _, m := range messages {
		packet = append(packet, m...)
	}
	return packet
}
