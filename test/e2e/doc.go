// Package e2e is the harness of the end-to-end tests, which run the built
// consul-init with real Consul agents. The tests are in the directories below
// this one, a directory for each subject.
//
// A [World] is one test's private network, with a nameserver. A [Node] is a
// host in it, and the agent that the host runs:
//
//	w := e2e.NewWorld(t)
//	server := w.SoleServer()
//	client := w.Client("web").Run() // or Plain, Prepare, Check
//	client.WaitLog("peers are steady")
//	w.WaitHealthy(server, client)
//
// A [Deployment] is a cluster as an operator meets it. Its agents, each a
// [Pod], have config files, and a shell beside them for doctor's advice.
//
// Each wait ends the test after [Patience]. Each package's TestMain calls
// [Main] with the [Tiers] that say when its tests run.
package e2e
