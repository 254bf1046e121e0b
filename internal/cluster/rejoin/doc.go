// Package rejoin joins a running agent to the rest of its cluster. That is needed
// because Consul stops trying after its first join, even if that reached only itself.
//
// [Loop.Look] is one attempt. The follow-up that run leaves behind repeats it, in
// [FollowUp], and so does watch. Neither ever joins the agent to another cluster.
package rejoin
