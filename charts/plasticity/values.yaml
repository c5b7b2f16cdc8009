# Each tenant is a namespace, whose Lineages are run. An entry has a name and any field of tenantDefaults.
tenants:
  - name: lab

tenantDefaults:
  # False for a namespace that exists already. Its Pod Security labels are then yours to set.
  createNamespace: true
  # Who gets the researcher's Role, as in a RoleBinding: [{kind: Group, name: vision-team}].
  researchers: []
  # The most that all its lineages together may spend on models in one period.
  maxUsd: 1000
  # Sandboxes at once, and lineages at work at once. The rest wait their turn.
  maxSandboxes: 32
  maxLineages: 8
  # The most that a manifest or a task may ask for one sandbox.
  maxSandboxCpu: 2
  maxSandboxMemory: 4Gi
  maxSandboxStorage: 10Gi
  # The images that tasks and programs may run in, as repositories or patterns: [registry.example.org/vision/*].
  images: []
  # What a manifest's allowHosts may open, in the same form: [packages.example.org, "10.0.0.7:8080"].
  hosts: []
  # Whether those images may run as root. The namespace then enforces `baseline` in place of `restricted`.
  allowRoot: false
  # More lines for its ResourceQuota, such as {requests.cpu: 64}.
  quota: {}
  # Servers that a baseUrl may name, and prices where the list has none or you pay others. The first match counts.
  #   - {host: "vllm.serving:8000", prices: {input: 0, output: 0}}
  #   - {host: gateway.example.org}                                   # at list prices
  #   - {name: claude-opus-5, prices: {input: 4, output: 20}}         # at the provider's own address
  models: []
  # On the bundled S3 server: the size of its bucket.
  maxStorage: 10Gi
  # On another S3: its own s3://bucket/prefix, in place of <store.location>/<name>.
  storeLocation: ""
  # For workload identity: annotations of the ServiceAccount of its engines, plasticity-engine.
  engineAnnotations: {}

# When spend starts again from zero, in UTC: day, week, month, quarter or year.
period: month

store:
  # s3://bucket or s3://bucket/prefix. If it is empty, the chart runs the bundled server.
  location: ""
  # The URL of an S3 server other than Amazon's.
  endpoint: ""
  region: ""
  # A Secret of this name in each tenant's namespace holds AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and
  # AWS_SESSION_TOKEN if there is one. The chart makes it for the bundled server. Empty for workload identity.
  credentialsSecret: plasticity-store

bundledStore:
  # Silo is the maintained fork of MinIO. Any image with bash, mc, and silo or minio will do.
  image: docker.io/pgsty/silo:RELEASE.2026-11-12T00-00-00Z@sha256:c20d112390b9a9ce8c11b8af95ad35bcaa62f4759663c09c936cd8d2b511f329
  # A Secret of your own with the server's keys, in place of generated ones. See docs/reference/cluster.md.
  keysSecret: ""
  size: 50Gi
  storageClassName: ""
  resources:
    requests: {cpu: 50m, memory: 256Mi}
    limits: {memory: 2Gi}
  placement: {}

# The three images are required. Build them from images/ and push them where your nodes can pull them.
# Each `placement` may have nodeSelector, tolerations, affinity, topologySpreadConstraints, priorityClassName
# and runtimeClassName, as in a pod.
operator:
  image: ""
  # A Secret of your own whose entry `key` all tokens derive from, in place of a generated one.
  tokenKeySecret: ""
  resources:
    # With too small a share of a busy node, it falls behind on every lineage.
    requests: {cpu: 250m, memory: 256Mi}
    limits: {memory: 1Gi}
  placement: {}

engine:
  image: ""
  # The plug-ins that Lineages may name, each with an engine image that holds it: {lab.my-game: IMAGE}.
  # A plug-in runs with its tenant's keys, so list only code that you trust.
  plugins: {}
  resources:
    requests: {cpu: 1, memory: 1Gi}
    limits: {memory: 4Gi}
  placement: {}
  # More NetworkPolicy egress rules for engines, such as for a node-local DNS cache or a private link to S3.
  extraEgress: []
  # How engines reach models and S3 from a private network.
  outbound:
    # Such as http://proxy.example.org:3128.
    proxy: ""
    # If it wants a password: a Secret in each tenant's namespace, with `username` and `password`, percent-encoded.
    proxySecret: ""
    # Hosts, and domains with all below them, that are reached directly. Those in .svc and .cluster.local always are.
    noProxy: []
    # PEM certificates that are trusted beside the public ones: --set-file engine.outbound.certificateAuthorities=ca.pem
    certificateAuthorities: ""

sandbox:
  image: ""
  # Your build of images/agents. Only Lineages with Claude Code or Codex need it.
  agentsImage: ""
  # What one sandbox may write to disk. Past it, the agent forfeits its game.
  storage: 2Gi
  # Run sandboxes that can reach their own node and cannot close that way themselves.
  allowNodeAccess: false
  # For gVisor or Kata: {runtimeClassName: gvisor}.
  placement: {}

imagePullPolicy: IfNotPresent
# Names of Secrets, which must be in the release's namespace and in each tenant's.
imagePullSecrets: []

# An engine's way out to the internet leaves out the private IPv4 ranges and all but global IPv6 addresses.
# If your pods, Services or nodes have addresses outside those, list their ranges here.
clusterCidrs: []

# See docs/guides/run-a-lab.md. The ServiceMonitor and the PrometheusRule are made where the cluster has their CRDs.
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
