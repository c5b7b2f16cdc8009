apiVersion: v2
name: plasticity
description: Measures how much a frozen language model improves per dollar when it keeps its own tools and notes.
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
