package say

import "fmt"

// DumpsLeftOut takes the place of DumpsStayed for nodes that keep nothing.
const DumpsLeftOut = "Some mismatches have no dump, as each node's pairs get only a share of --max-dump-bytes."

// StartingOverSSH tells of the wait before a test, given the first of the hosts.
func StartingOverSSH(hosts int, first string) string {
	if hosts == 1 {
		return fmt.Sprintf("starting wireproof on %s over ssh", first)
	}
	return fmt.Sprintf("starting wireproof on %d hosts over ssh", hosts)
}

// LinkLost is the reason when the node that ran a command was lost.
func LinkLost(host string, cause error) string {
	return fmt.Sprintf("lost the ssh link to %s: %v; the counts are those that had come by then", host, cause)
}
