// Package watch stays beside an agent. It tells when the agent's cluster goes wrong, and
// joins the agent to that cluster again if it has lost its servers. It never acts on raft, and restarts nothing.
package watch
