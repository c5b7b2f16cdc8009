# Three learning methods for one model. Build the Containerfile first, and run with --sandbox docker.
apiVersion: plasticity.dev/v1alpha1
kind: Study
metadata: {name: three-methods}
spec:
  template:
    model: {provider: openai, name: gpt-5.5, apiKeySecretRef: {name: openai}}
    environment: {preset: hex}
  arms:
    - name: paper
    - name: playbook
      reflection: {method: playbook}
    - name: gepa
      reflection:
        method: program
        program: {image: gepa-method, command: [python3, /opt/method/learn.py]}
        trialGames: 40
  replicates: {min: 4, max: 12}
  budget: {maxUsd: 2000}
