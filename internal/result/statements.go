package result

type Statement struct{}
