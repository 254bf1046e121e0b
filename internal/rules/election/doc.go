// Package election decides whether a server may start without letting an empty disk decide an election.
//
// A server that has lost its disk has forgotten the writes that it acknowledged. At a voter's
// address, or under a voter's ID, it still votes, and for any log. With that vote an older
// log can win, and overwrite the only copy of a committed write.
//
// [Decide] is the rule, as a pure function of the servers that can be seen. Its tests
// check two properties for every mix of three and five voters, also where their logs disagree on who votes:
//
//   - Safe: no start lets an empty server's vote elect a log that may lack a committed write
//     which survives on some disk.
//   - Live: a leader can be elected once a quorum of voters with data is back, or once every voter is.
//     The exception is [NoSafeElection], where only an unsafe election is left.
package election
