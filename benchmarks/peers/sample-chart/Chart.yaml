apiVersion: v2
name: sample
description: One pod like a sandbox, for a release per sample.
version: 0.1.0
