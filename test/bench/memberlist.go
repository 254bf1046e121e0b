//go:build linux

package main

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/hashicorp/memberlist"
	"github.com/tinylib/msgp/msgp"

	"github.com/consul-init/consul-init/test/rig"
)

// crowd is a real memberlist peer that has been told of many members. It probes
// none of them, so they all stay alive.
type crowd struct {
	*memberlist.Memberlist
	pulls atomic.Int64
	// lastName and lastID are those of one member.
	lastName, lastID string
}

func startCrowd(h *rig.Host, key string, members int) (*crowd, error) {
	c := &crowd{}
	config := memberlist.DefaultLANConfig()
	config.Name, config.BindAddr, config.BindPort, config.AdvertisePort = h.Name, h.Addr.String(), 8301, 8301
	config.ProbeInterval, config.GossipInterval, config.PushPullInterval = 0, 0, 0
	config.Delegate, config.LogOutput = c, io.Discard
	// The made-up members come in plain text. Replies are still encrypted.
	config.GossipVerifyIncoming = false
	err := h.Do(func() (err error) {
		if config.SecretKey, err = base64.StdEncoding.DecodeString(key); err == nil {
			c.Memberlist, err = memberlist.Create(config)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return c, c.fill(h, members)
}

func (c *crowd) fill(h *rig.Host, members int) error {
	conn, err := h.Dial(context.Background(), "udp", c.LocalNode().Address())
	if err != nil {
		return err
	}
	defer conn.Close()
	// A batch fits in the socket's buffer. One that did not arrive whole is sent again.
	const batch = 100
	for first := 1; first < members; first += batch {
		end := min(first+batch, members)
		err := rig.Poll(time.Minute, 0, func() error {
			for i := first; i < end; i++ {
				c.lastName = fmt.Sprintf("ip-10-80-%d-%d.eu-central-1.compute.internal", i/250, 1+i%250)
				c.lastID = uuid.NewSHA1(uuid.Nil, []byte(c.lastName)).String()
				if _, err := conn.Write(aliveMessage(c.lastName, c.lastID, netip.AddrFrom4([4]byte{10, 80, byte(i / 250), byte(1 + i%250)}))); err != nil {
					return err
				}
			}
			return rig.Poll(time.Second, 2*time.Millisecond, func() error {
				if c.NumMembers() < end {
					return fmt.Errorf("memberlist took %d of %d members", c.NumMembers(), end)
				}
				return nil
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func aliveMessage(name, id string, addr netip.Addr) []byte {
	const alive = 4
	message := msgp.AppendMapHeader([]byte{alive}, 6)
	message = msgp.AppendUint32(msgp.AppendString(message, "Incarnation"), 1)
	message = msgp.AppendUint16(msgp.AppendString(message, "Port"), 8301)
	for field, value := range map[string][]byte{"Node": []byte(name), "Addr": addr.AsSlice(), "Meta": clientTags(id), "Vsn": {1, 5, 2, 0, 0, 0}} {
		message = msgp.AppendStringFromBytes(msgp.AppendString(message, field), value)
	}
	return message
}

// clientTags are those of a Consul client, behind serf's mark.
func clientTags(id string) []byte {
	return msgp.AppendMapStrStr([]byte{0xff}, map[string]string{
		"role": "node", "dc": "dc1", "id": id, "segment": "", "build": "1.14.11:c0c5688c", "vsn": "2", "vsn_min": "2", "vsn_max": "3",
	})
}

// These make crowd a memberlist.Delegate.

func (c *crowd) NodeMeta(int) []byte             { return clientTags(uuid.NewString()) }
func (c *crowd) NotifyMsg([]byte)                {}
func (c *crowd) GetBroadcasts(int, int) [][]byte { return nil }
func (c *crowd) MergeRemoteState([]byte, bool)   {}
func (c *crowd) LocalState(bool) []byte          { c.pulls.Add(1); return nil }
