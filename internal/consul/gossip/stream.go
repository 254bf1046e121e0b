package gossip

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
	"net/netip"

	"github.com/consul-init/consul-init/keyring"
)

const (
	// An encrypted frame starts with its type and a length, which the cipher authenticates.
	frameHeaderSize = 5
	maxShortReply   = 4096
)

var (
	errHungUp     = errors.New("hung up without a reply")
	errUnreadable = errors.New("the reply is not encrypted as this agent needs")
)

// frame is one message of a TCP stream.
type frame struct {
	encrypted bool
	// key is the one of ours that decrypts it, or nil.
	key *keyring.Key
	// body is empty if the frame is encrypted and we lack the key.
	body []byte
}

func encodeFrame(m message, key *keyring.Key) []byte {
	if key == nil {
		return m
	}
	header := binary.BigEndian.AppendUint32([]byte{typeEncrypted}, uint32(len(m)+sealOverhead))
	return seal(*key, m, header)
}

// decodeFrame decrypts and decompresses data. It is no error if none of keys fits.
func decodeFrame(data []byte, keys []keyring.Key, limit int64) (frame, error) {
	encrypted := len(data) > frameHeaderSize && data[0] == typeEncrypted
	if !encrypted {
		body, err := decompress(data, limit)
		return frame{body: body}, err
	}

	header, sealed := data[:frameHeaderSize], data[frameHeaderSize:]
	length := binary.BigEndian.Uint32(header[1:])
	if length != uint32(len(sealed)) || sealed[0] != encryptionVersion {
		return frame{}, errNotMemberlist
	}
	plain, key := unseal(keys, sealed, header)
	if key == nil {
		return frame{encrypted: true}, nil
	}
	body, err := decompress(plain, limit)
	return frame{encrypted: true, key: key, body: body}, err
}

// Dial connects to a peer's serf port.
func Dial(ctx context.Context, peer netip.AddrPort) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", peer.String())
}

// exchange sends one request, reads the reply to its end, and closes conn.
func (c Client) exchange(
	ctx context.Context, conn net.Conn, request message, key *keyring.Key, limit int64,
) (frame, error) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if _, err := conn.Write(encodeFrame(request, key)); err != nil {
		return frame{}, err
	}
	// The peer closes the connection after its reply.
	data, err := readAtMost(conn, limit)
	switch {
	case len(data) > 0:
		return decodeFrame(data, c.Keys, limit)
	case err == nil:
		return frame{}, errHungUp
	}
	return frame{}, err
}

// accepts reports whether the agent would accept f.
func (c Client) accepts(f frame) bool {
	if f.encrypted {
		return f.key != nil
	}
	return c.acceptsPlainText()
}
