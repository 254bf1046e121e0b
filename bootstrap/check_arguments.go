package bootstrap

func argumentFindings(a *agent) []Finding {
	return orElse(failures(a.config.ArgumentProblems), ok("every flag has its value"))
}
