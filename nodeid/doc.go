// Package nodeid chooses, derives and stores a Consul node ID.
//
// Load reads what a data directory holds, Choose decides without side effects,
// and Save writes the ID to the node-id file, where it beats the ID that Consul
// would derive from the host.
package nodeid
