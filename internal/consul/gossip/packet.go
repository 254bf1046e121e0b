package gossip

import (
	"encoding/binary"
	"slices"
)

const maxPacketSize = 64 << 10

// decodePacket passes over the gossip that a peer adds to its reply.
func (c Client) decodePacket(packet []byte) (replies []packetReply) {
	for _, m := range c.openPacket(packet) {
		if f, _, err := readRecord(m[1:]); err == nil && (m[0] == typeAck || m[0] == typeNack) {
			replies = append(replies, packetReply{index: f.seqNo, ack: m[0] == typeAck})
		}
	}
	return replies
}

// openPacket returns the messages of a packet that the agent would accept. None is empty.
func (c Client) openPacket(packet []byte) [][]byte {
	const checksumSize = 5
	if plain, key := unseal(c.Keys, packet, nil); key != nil {
		packet = plain
	} else if !c.acceptsPlainText() {
		return nil
	}
	if len(packet) > checksumSize && packet[0] == typeChecksummed {
		packet = packet[checksumSize:]
	}
	packet, err := decompress(packet, maxPacketSize)
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(splitCompound(packet), func(m []byte) bool { return len(m) == 0 })
}

func splitCompound(packet []byte) (messages [][]byte) {
	if packet[0] != typeCompound {
		return [][]byte{packet}
	}
	if len(packet) < 2 || len(packet) < 2+2*int(packet[1]) {
		return nil
	}
	lengths, rest := packet[2:2+2*int(packet[1])], packet[2+2*int(packet[1]):]
	for ; len(lengths) > 0; lengths = lengths[2:] {
		length := min(int(binary.BigEndian.Uint16(lengths)), len(rest))
		messages, rest = append(messages, rest[:length]), rest[length:]
	}
	return messages
}
