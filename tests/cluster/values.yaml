namespaces: [agents, chess, chaos, diagnosis, lifecycle, faults, stalls, opened, unenforced, upgrades]
imagePullPolicy: Never
store:
  location: s3://plasticity/runs
  endpoint: http://s3.s3:9000
operator:
  image: localhost/plasticity-operator:test
engine:
  image: localhost/plasticity-engine:test
  resources:
    requests: {cpu: 20m, memory: 256Mi}
sandbox:
  image: localhost/plasticity-sandbox:test
  agentsImage: localhost/plasticity-agents:test
  storage: 64Mi
