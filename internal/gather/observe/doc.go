// Package observe asks live agents, and fills a diagnosis.Cluster. It only reads.
//
// [Beside] looks from a running agent, and [Before] from one that has yet to start.
// Both ask a few addresses for their member lists, and then the servers in those
// lists. All questions run at once, under one time limit. When they have ended, the
// answers are put together, one entry for each agent.
package observe
