package gossip

import (
	"encoding/binary"
	"errors"

	"github.com/tinylib/msgp/msgp"
)

// The first byte of each of memberlist's messages.
const (
	typePing         = 0
	typeIndirectPing = 1
	typeAck          = 2
	typeAlive        = 4
	typeDead         = 5
	typePushPull     = 6
	typeCompound     = 7
	typeCompressed   = 9
	typeEncrypted    = 10
	typeNack         = 11
	typeChecksummed  = 12
	typeError        = 13

	encryptionVersion = 1
)

var (
	errNotMemberlist = errors.New("not a memberlist reply")
	errTooLarge      = errors.New("the reply is larger than the limit")
)

// message builds a MessagePack map, field by field.
type message []byte

func newMessage(kind byte, fields uint32) message { return message{kind}.record(fields) }

func (m message) record(fields uint32) message { return msgp.AppendMapHeader(m, fields) }

func (m message) number(name string, value uint32) message {
	return msgp.AppendUint32(msgp.AppendString(m, name), value)
}

func (m message) flag(name string, value bool) message {
	return msgp.AppendBool(msgp.AppendString(m, name), value)
}

// raw uses the 32-bit string header: memberlist's MessagePack predates the
// 8-bit one, and the types for bytes.
func (m message) raw(name string, value []byte) message {
	const string32 = 0xdb
	m = append(msgp.AppendString(m, name), string32)
	return append(binary.BigEndian.AppendUint32(m, uint32(len(value))), value...)
}

// pingMessage with a name gets no ack from an agent of another name.
func (c Client) pingMessage(seqNo uint32, name string) message {
	return newMessage(typePing, 3).number("SeqNo", seqNo).raw("Node", []byte(name)).raw("SourceNode", []byte(c.Source))
}

// indirectPingMessage makes a member ping target for us. It acks at once, or nacks after half a second.
func indirectPingMessage(seqNo uint32, target Member) message {
	return newMessage(typeIndirectPing, 5).number("SeqNo", seqNo).flag("Nack", true).
		raw("Node", []byte(target.Name)).raw("Target", target.rawAddr).number("Port", uint32(target.Addr.Port()))
}

// compound makes one packet of several short messages.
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
