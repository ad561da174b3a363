"""A run's one description, and the only place that starts or resumes one."""
