tenants:
  - name: monitored
  - name: agents
  - name: chaos
  - name: chess
  - name: diagnosis
  - name: experiments
  - name: faults
  - name: lifecycle
  - name: nodes
  - name: opened
  - name: stalls
  - name: studies
  - name: taught
  - name: unenforced
  - name: upgrades
  - {name: red, researchers: [{kind: Group, name: red-team}]}
  - {name: blue, maxSandboxes: 2}
  - {name: pair, maxSandboxes: 2}
  - {name: shared, maxSandboxes: 2}
  - {name: single, maxSandboxes: 1}
  - {name: poor, maxUsd: 0.013}
  - {name: settled, maxUsd: 0.013}
  - {name: stranded, maxSandboxes: 2, maxSandboxMemory: 999Gi}
  - {name: tasks, images: [localhost/plasticity-task], allowRoot: true}
  - {name: rootless, images: [localhost/plasticity-*], maxSandboxes: 1}
  - {name: methods, images: [localhost/plasticity-programs], maxSandboxes: 1}
  - {name: scaffolds, images: [localhost/plasticity-*], maxSandboxes: 2}
  - {name: roomy, maxSandboxCpu: 256}
imagePullPolicy: Never
bundledStore:
  image: localhost/plasticity-store:test
  size: 1Gi
  resources:
    requests: {cpu: 20m}
operator:
  image: localhost/plasticity-operator:test
  resources:
    requests: {cpu: 50m}
engine:
  image: localhost/plasticity-engine:test
  plugins: {example.problems: localhost/plasticity-plugins:test}
  resources:
    requests: {cpu: 20m, memory: 256Mi}
sandbox:
  image: localhost/plasticity-sandbox:test
  agentsImage: localhost/plasticity-agents:test
  storage: 64Mi
