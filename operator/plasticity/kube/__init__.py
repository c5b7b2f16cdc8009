"""Running on a cluster: the only code that knows Kubernetes."""
