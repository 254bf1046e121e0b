package consulapi

import (
	"errors"
	"net/http"
)

// Limited reports whether a rate limit, of the agent or of a server, refused the request.
func Limited(err error) bool {
	status, answered := errors.AsType[*StatusError](err)
	if answered && status.Code == http.StatusTooManyRequests {
		return true
	}
	return says(err, "rate limit exceeded")
}

// Refused reports whether ACLs, a blocked endpoint or a rate limit kept a request from being tried.
// Such an error says nothing about the health of the cluster.
func Refused(err error) bool {
	return Denied(err) || Limited(err) || says(err, "ACL") || says(err, "Permission denied")
}

// ServerFailed reports whether the agent took the request, and could not get it served.
func ServerFailed(err error) bool {
	status, answered := errors.AsType[*StatusError](err)
	return answered && status.Code >= http.StatusInternalServerError && !Refused(err)
}

// TokenAdvice says how to get a request allowed that needs the given permissions.
func (c *Client) TokenAdvice(needs string) string {
	switch {
	case c.tokenWithheld:
		return "the token was not sent, since only the servers have the CA of this agent's certificate; " +
			"set CONSUL_CACERT to a root from /v1/connect/ca/roots"
	case c.SendsToken():
		return "the token that was given needs " + needs
	}
	return "set CONSUL_HTTP_TOKEN to one with " + needs
}
