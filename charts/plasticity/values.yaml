# The namespaces whose Lineages are run. They must exist. The operator can create pods nowhere else.
namespaces: [default]

store:
  # Required: s3://bucket or s3://bucket/prefix. Each namespace keeps its records under <location>/<namespace>.
  location: ""
  # The URL of an S3 server other than Amazon's.
  endpoint: ""
  region: ""
  # A Secret of this name in each namespace holds AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY,
  # and AWS_SESSION_TOKEN if there is one.
  credentialsSecret: plasticity-store

# The three images are required. Build them from images/ and push them where your nodes can pull them.
operator:
  image: ""
  resources:
    requests: {cpu: 50m, memory: 192Mi}
    limits: {memory: 1Gi}

engine:
  image: ""
  resources:
    requests: {cpu: 1, memory: 1Gi}
    limits: {memory: 4Gi}
  # More NetworkPolicy egress rules for engines, such as for a node-local DNS cache or a private link to S3.
  extraEgress: []

sandbox:
  image: ""
  # Your build of images/agents. Only Lineages with Claude Code or Codex need it.
  agentsImage: ""
  # What one sandbox may write to disk. Past it, the agent forfeits its game.
  storage: 2Gi

imagePullPolicy: IfNotPresent
# Names of Secrets, which must be in the release's namespace and in each of `namespaces`.
imagePullSecrets: []

# An engine's way out to the internet leaves out the private IPv4 ranges and all but global IPv6 addresses.
# If your pods, Services or nodes have addresses outside those, list their ranges here.
clusterCidrs: []

# See docs/monitoring.md. The ServiceMonitor and the PrometheusRule are made where the cluster has their CRDs.
monitoring:
  # For both, so that your Prometheus selects them. kube-prometheus-stack wants {release: <its release>}.
  labels: {}
  interval: 15s
  alerts:
    # Of a lineage's budget, or a tenant's ceiling.
    budgetFraction: 0.9
    # What one tenant may spend in an hour without an alert.
    usdPerHour: 100
  dashboards:
    # What Grafana's sidecar looks for, and where. The namespace is the release's unless set.
    labels: {grafana_dashboard: "1"}
    namespace: ""
