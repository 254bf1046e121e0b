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

// largePool is a real memberlist peer that has been told of many members. It probes
// none of them, so they all stay alive.
type largePool struct {
	*memberlist.Memberlist
	pulls atomic.Int64
	// lastName is the name of the member that was added last.
	lastName string
}

func startLargePool(h *rig.Host, key string, members int) (*largePool, error) {
	secret, err := base64.StdEncoding.DecodeString(key)
	if err != nil {
		return nil, err
	}
	c := &largePool{}
	config := memberlist.DefaultLANConfig()
	config.Name = h.Name
	config.BindAddr = h.Addr.String()
	config.BindPort = 8301
	config.AdvertisePort = 8301
	config.ProbeInterval = 0
	config.GossipInterval = 0
	config.PushPullInterval = 0
	config.Delegate = c
	config.LogOutput = io.Discard
	config.SecretKey = secret
	// The made-up members come in plain text. Replies are still encrypted.
	config.GossipVerifyIncoming = false

	err = h.Do(func() (err error) {
		c.Memberlist, err = memberlist.Create(config)
		return err
	})
	if err != nil {
		return nil, err
	}
	return c, c.fill(h, members)
}

func (c *largePool) fill(h *rig.Host, members int) error {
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
				if _, err := conn.Write(aliveMessage(c.lastName, madeUpAddr(i))); err != nil {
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

func madeUpAddr(i int) netip.Addr {
	return netip.AddrFrom4([4]byte{10, 80, byte(i / 250), byte(1 + i%250)})
}

func madeUpID(name string) string { return uuid.NewSHA1(uuid.Nil, []byte(name)).String() }

// aliveMessage is the packet by which memberlist learns of a client.
func aliveMessage(name string, addr netip.Addr) []byte {
	const alive = 4
	message := msgp.AppendMapHeader([]byte{alive}, 6)
	message = msgp.AppendUint32(msgp.AppendString(message, "Incarnation"), 1)
	message = msgp.AppendUint16(msgp.AppendString(message, "Port"), 8301)
	for field, value := range map[string][]byte{
		"Node": []byte(name),
		"Addr": addr.AsSlice(),
		"Meta": clientTags(madeUpID(name)),
		"Vsn":  {1, 5, 2, 0, 0, 0},
	} {
		message = msgp.AppendStringFromBytes(msgp.AppendString(message, field), value)
	}
	return message
}

// clientTags are those of a Consul client, after the byte with which serf begins its tags.
func clientTags(id string) []byte {
	return msgp.AppendMapStrStr([]byte{0xff}, map[string]string{
		"role":    "node",
		"dc":      "dc1",
		"id":      id,
		"segment": "",
		"build":   "1.14.11:c0c5688c",
		"vsn":     "2",
		"vsn_min": "2",
		"vsn_max": "3",
	})
}

// These make largePool a memberlist.Delegate.

func (c *largePool) NodeMeta(int) []byte             { return clientTags(uuid.NewString()) }
func (c *largePool) NotifyMsg([]byte)                {}
func (c *largePool) GetBroadcasts(int, int) [][]byte { return nil }
func (c *largePool) MergeRemoteState([]byte, bool)   {}

// LocalState is called once for each request for the member list.
func (c *largePool) LocalState(bool) []byte {
	c.pulls.Add(1)
	return nil
}
