package gossip

import (
	"encoding/binary"
	"slices"
)

const maxPacketSize = 64 << 10

// decodePacket returns the acks and nacks in a packet. It passes over the gossip that a peer adds to them.
func (c Client) decodePacket(packet []byte) []packetReply {
	var replies []packetReply
	for _, m := range c.openPacket(packet) {
		if m[0] != typeAck && m[0] != typeNack {
			continue
		}
		if reply, _, err := readRecord(m[1:]); err == nil {
			replies = append(replies, packetReply{index: reply.seqNo, ack: m[0] == typeAck})
		}
	}
	return replies
}

// openPacket returns the messages of a packet, if the agent would accept it. None is empty.
// From the outside in, a packet may be encrypted, checksummed, compressed and compound.
func (c Client) openPacket(packet []byte) [][]byte {
	const checksumHeaderSize = 5 // the type, and a CRC-32
	plain, key := unseal(c.Keys, packet, nil)
	switch {
	case key != nil:
		packet = plain
	case !c.acceptsPlainText():
		return nil
	}
	if len(packet) > checksumHeaderSize && packet[0] == typeChecksummed {
		packet = packet[checksumHeaderSize:]
	}
	packet, err := decompress(packet, maxPacketSize)
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(splitCompound(packet), func(m []byte) bool { return len(m) == 0 })
}

// splitCompound undoes compound. Any other packet is one message.
func splitCompound(packet []byte) [][]byte {
	const (
		headerSize = 2 // the type, and the count
		lengthSize = 2
	)
	if packet[0] != typeCompound {
		return [][]byte{packet}
	}
	if len(packet) < headerSize {
		return nil
	}
	lengthsEnd := headerSize + lengthSize*int(packet[1])
	if len(packet) < lengthsEnd {
		return nil
	}

	var messages [][]byte
	rest := packet[lengthsEnd:]
	for encoded := range slices.Chunk(packet[headerSize:lengthsEnd], lengthSize) {
		length := min(int(binary.BigEndian.Uint16(encoded)), len(rest))
		messages = append(messages, rest[:length])
		rest = rest[length:]
	}
	return messages
}
