apiVersion: plasticity.dev/v1alpha1
kind: Lineage
metadata:
  name: connect-four
spec:
  model: {provider: baseline, name: random}
  environment:
    preset: example.openspiel
    options: {game: connect_four}
    train: {games: 4, levels: [2, 10]}
    id: {games: 4, levels: [2, 10]}
    ood: {games: 2, levels: [100]}
  rounds: 1
