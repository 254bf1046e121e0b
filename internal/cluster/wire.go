package cluster

import (
	"bytes"
	"compress/lzw"
	"crypto/aes"
	"crypto/cipher"
	"encoding/binary"
	"errors"
	"io"

	"github.com/hashicorp/go-msgpack/v2/codec"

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
	message := bytes.NewBuffer([]byte{typePing})
	if err := codec.NewEncoder(message, &codec.MsgpackHandle{}).Encode(ping); err != nil || key == nil {
		return message.Bytes(), err
	}
	aead, err := newCipher(*key)
	if err != nil {
		return nil, err
	}
	header := binary.BigEndian.AppendUint32([]byte{typeEncrypted}, uint32(1+message.Len()+aead.Overhead()))
	return aead.Seal(append(bytes.Clone(header), encryptionVersion), nil, message.Bytes(), header), nil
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
	var fields struct {
		Buf   []byte
		SeqNo uint32
		Error string
	}
	decode := func() error {
		if len(data) == 0 {
			return errNotMemberlist
		}
		handle := &codec.MsgpackHandle{}
		handle.MaxInitLen = maxReplySize
		return codec.NewDecoderBytes(data[1:], handle).Decode(&fields)
	}
	err := decode()
	if err == nil && data[0] == typeCompressed {
		if data, err = io.ReadAll(io.LimitReader(lzw.NewReader(bytes.NewReader(fields.Buf), lzw.LSB, 8), maxReplySize)); err == nil {
			err = decode()
		}
	}
	switch {
	case err == nil && data[0] == typeAck && fields.SeqNo == seqNo:
		r.ack = true
	case err == nil && data[0] == typeError:
		r.refusal = fields.Error
	default:
		return reply{}, errNotMemberlist
	}
	return r, nil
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
