package gossip

import (
	"bytes"
	"compress/lzw"
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"
	"errors"
	"io"

	"github.com/tinylib/msgp/msgp"

	"github.com/consul-init/consul-init/keyring"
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

// relayMessage makes a member ping target for us. It acks at once, or nacks after half a second.
func relayMessage(seqNo uint32, target Member) message {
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

// fields are those of all the records that we read, together. Their bytes point
// into the reply.
type fields struct {
	seqNo, nodes, userStateLen, port, incarnation, state uint32
	err, buf, name, addr, meta, versions                 []byte
}

func readFields(data []byte) (f fields, rest []byte, err error) {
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

// inflate returns a message that is not compressed, and not empty.
func inflate(data []byte, limit int64) ([]byte, error) {
	if len(data) > 0 && data[0] == typeCompressed {
		f, _, err := readFields(data[1:])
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

func newCipher(key keyring.Key) cipher.AEAD {
	block, err := aes.NewCipher(key.Bytes())
	if err != nil {
		panic(err) // a Key has a size that AES takes
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	if err != nil {
		panic(err) // the block is AES
	}
	return aead
}

// sealOverhead is the version, the nonce and the tag.
const sealOverhead = 1 + 12 + 16

func seal(key keyring.Key, plain, header []byte) []byte {
	return newCipher(key).Seal(append(bytes.Clone(header), encryptionVersion), nil, plain, header)
}

// unseal also returns the key that fits, which is nil if none does.
func unseal(keys []keyring.Key, sealed, header []byte) ([]byte, *keyring.Key) {
	if len(sealed) == 0 || sealed[0] != encryptionVersion {
		return nil, nil
	}
	for _, key := range keys {
		if plain, err := newCipher(key).Open(nil, nil, sealed[1:], header); err == nil {
			return plain, &key
		}
	}
	return nil, nil
}
