package msgpack

import "encoding/binary"

// AppendString32 appends a string with the header that has a 32-bit length.
//
// Consul may speak a MessagePack that predates the 8-bit header, which msgp
// gives a string of 32 to 255 bytes, and the types for binary values.
func AppendString32(out, value []byte) []byte {
	const string32 = 0xdb
	out = append(out, string32)
	out = binary.BigEndian.AppendUint32(out, uint32(len(value)))
	return append(out, value...)
}
