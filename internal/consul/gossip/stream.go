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
	// key is the one of ours that decrypts it.
	key *keyring.Key
	// body is empty if it is encrypted and no key does.
	body []byte
}

func encodeFrame(m message, key *keyring.Key) []byte {
	if key == nil {
		return m
	}
	return seal(*key, m, binary.BigEndian.AppendUint32([]byte{typeEncrypted}, uint32(len(m)+sealOverhead)))
}

func decodeFrame(data []byte, keys []keyring.Key, limit int64) (f frame, err error) {
	if len(data) > frameHeaderSize && data[0] == typeEncrypted {
		header, sealed := data[:frameHeaderSize], data[frameHeaderSize:]
		if binary.BigEndian.Uint32(header[1:]) != uint32(len(sealed)) || sealed[0] != encryptionVersion {
			return frame{}, errNotMemberlist
		}
		f.encrypted = true
		if data, f.key = unseal(keys, sealed, header); f.key == nil {
			return f, nil
		}
	}
	f.body, err = decompress(data, limit)
	return f, err
}

// Dial connects to a peer's serf port.
func Dial(ctx context.Context, peer netip.AddrPort) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", peer.String())
}

// exchange sends one request, reads the reply to its end, and closes conn.
func (c Client) exchange(ctx context.Context, conn net.Conn, request message, key *keyring.Key, limit int64) (frame, error) {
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
		err = errHungUp
	}
	return frame{}, err
}

// accepts reports whether the agent would accept f.
func (c Client) accepts(f frame) bool { return f.key != nil || !f.encrypted && c.acceptsPlainText() }
