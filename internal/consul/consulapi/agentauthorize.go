package consulapi

import (
	"context"

	"github.com/hashicorp/consul/api"
)

// Authorize is [RPC.Authorize] for the client's token, as the agent judges it: by its own default_policy.
// If the client sends no token, the agent takes its default token, even one that it has only in memory.
func (c *Client) Authorize(ctx context.Context, wanted ...Permission) (denied []Permission, err error) {
	type request struct{ Resource, Access, Segment string }
	var requests []request
	for _, p := range wanted {
		requests = append(requests, request{Resource: p.Resource, Access: p.Access, Segment: p.Name})
	}

	var answers []struct{ Allow bool }
	options := new(api.WriteOptions).WithContext(context.WithValue(ctx, postKey{}, true))
	_, err = c.api.Raw().Write("/v1/internal/acl/authorize", requests, &answers, options)
	err = c.explain(ctx, err)
	switch {
	case says(err, "ACL not found"):
		return nil, ErrTokenUnknown
	case err != nil:
		return nil, err
	case len(answers) != len(wanted):
		return nil, ErrGarbled
	}

	for i, permission := range wanted {
		if !answers[i].Allow {
			denied = append(denied, permission)
		}
	}
	return denied, nil
}
