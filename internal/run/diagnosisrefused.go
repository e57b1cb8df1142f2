package run

import (
	"fmt"
	"net/http"

	"github.com/stampede/stampede/internal/result"
)

// blameRefusals replaces the doubts of a run whose requests the target turned
// away. The sensor had nothing to see then, and its doubts would mislead.
func blameRefusals(run *result.Run) {
	if run.Requests.OK > 0 || run.Replies == nil {
		return
	}
	for status, count := range run.Replies.Statuses {
		if status/100 != 4 || 2*count <= run.Requests.Scheduled+run.Requests.Retries {
			continue
		}
		cure := "check the path and the keys"
		switch status {
		case http.StatusUnauthorized, http.StatusForbidden:
			cure = "check the credentials"
		case http.StatusTooManyRequests:
			cure = "lift the rate limit"
		}
		doubt := fmt.Sprintf("the target turned requests away with status %d and served none, so its cache was not tested; %s.", status, cure)
		run.Doubts = []string{doubt}
		for i := range run.Streams {
			if stream := &run.Streams[i]; stream.Requests.Failed > 0 {
				stream.Doubts = []string{doubt}
			}
		}
	}
}
