package cluster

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

// memberlist exports only its UDP ping, to which a wrong key is silence. This
// file speaks the few messages of its TCP ping. The numbers are its wire format.
const (
	typePing       = 0
	typeAck        = 2
	typeCompressed = 9
	typeEncrypted  = 10
	typeError      = 13

	encryptionVersion = 1
	// An encrypted frame starts with its type and a length, which the cipher authenticates.
	frameHeaderSize = 5
	maxReplySize    = 4096
)

var errNotMemberlist = errors.New("not a memberlist reply")

type pingMessage struct {
	SeqNo uint32
	// Node, if not empty, makes any agent of another name hang up.
	Node string
}

// reply is what came back for a ping.
type reply struct {
	encrypted bool
	// readable is false if none of our keys decrypts it.
	readable bool
	ack      bool
	// refusal is the peer's error text.
	refusal string
}

// encodePing encrypts with key unless it is nil.
func encodePing(ping pingMessage, key *keyring.Key) ([]byte, error) {
	message := msgp.AppendMapHeader([]byte{typePing}, 2)
	message = msgp.AppendUint32(msgp.AppendString(message, "SeqNo"), ping.SeqNo)
	// memberlist's MessagePack predates the 8-bit string header, so use the 32-bit one.
	const string32 = 0xdb
	message = binary.BigEndian.AppendUint32(append(msgp.AppendString(message, "Node"), string32), uint32(len(ping.Node)))
	message = append(message, ping.Node...)
	if key == nil {
		return message, nil
	}
	aead, err := newCipher(*key)
	if err != nil {
		return nil, err
	}
	header := binary.BigEndian.AppendUint32([]byte{typeEncrypted}, uint32(1+len(message)+aead.Overhead()))
	return aead.Seal(append(bytes.Clone(header), encryptionVersion), nil, message, header), nil
}

func decodeReply(data []byte, keys []keyring.Key, seqNo uint32) (reply, error) {
	r := reply{readable: true}
	if len(data) > frameHeaderSize && data[0] == typeEncrypted {
		header, body := data[:frameHeaderSize], data[frameHeaderSize:]
		if binary.BigEndian.Uint32(header[1:]) != uint32(len(body)) || body[0] != encryptionVersion {
			return reply{}, errNotMemberlist
		}
		r.encrypted = true
		if data, r.readable = decrypt(header, body[1:], keys); !r.readable {
			return r, nil
		}
	}
	fields, err := decodeFields(data)
	if err == nil && data[0] == typeCompressed {
		if data, err = io.ReadAll(io.LimitReader(lzw.NewReader(bytes.NewReader(fields.Buf), lzw.LSB, 8), maxReplySize)); err == nil {
			fields, err = decodeFields(data)
		}
	}
	switch {
	case err == nil && data[0] == typeAck && fields.SeqNo == seqNo:
		r.ack = true
	case err == nil && data[0] == typeError:
		r.refusal = string(fields.Error)
	default:
		return reply{}, errNotMemberlist
	}
	return r, nil
}

// replyFields are those of an ack, an error and a compressed message together.
type replyFields struct {
	SeqNo      uint32
	Error, Buf []byte
}

func decodeFields(message []byte) (fields replyFields, err error) {
	if len(message) == 0 {
		return fields, errNotMemberlist
	}
	count, rest, err := msgp.ReadMapHeaderBytes(message[1:])
	for ; err == nil && count > 0; count-- {
		var name []byte
		if name, rest, err = msgp.ReadStringZC(rest); err != nil {
			break
		}
		// ReadMapKeyZC takes both a string and bytes, which versions mix.
		switch string(name) {
		case "SeqNo":
			fields.SeqNo, rest, err = msgp.ReadUint32Bytes(rest)
		case "Error":
			fields.Error, rest, err = msgp.ReadMapKeyZC(rest)
		case "Buf":
			fields.Buf, rest, err = msgp.ReadMapKeyZC(rest)
		default:
			rest, err = msgp.Skip(rest)
		}
	}
	return fields, err
}

func decrypt(header, sealed []byte, keys []keyring.Key) ([]byte, bool) {
	for _, key := range keys {
		if aead, err := newCipher(key); err == nil {
			if plain, err := aead.Open(nil, nil, sealed, header); err == nil {
				return plain, true
			}
		}
	}
	return nil, false
}

func newCipher(key keyring.Key) (cipher.AEAD, error) {
	block, err := aes.NewCipher(key.Bytes())
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}
