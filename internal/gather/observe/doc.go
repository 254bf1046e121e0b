// Package observe asks live agents, and fills a diagnosis.Cluster. It only reads.
//
// [Beside] looks from a running agent, and [Before] from one that has yet to start.
package observe
