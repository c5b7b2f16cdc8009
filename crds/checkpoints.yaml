# Written by scripts/generate. Edit the models in operator/plasticity/api/ instead.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: checkpoints.plasticity.dev
spec:
  group: plasticity.dev
  scope: Namespaced
  names:
    kind: Checkpoint
    plural: checkpoints
    singular: checkpoint
    categories:
    - plasticity
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: train
      type: number
      jsonPath: .status.splits.train.score
      priority: 0
    - name: id
      type: number
      jsonPath: .status.splits.id.score
      priority: 0
    - name: ood
      type: number
      jsonPath: .status.splits.ood.score
      priority: 0
    - name: Learning-USD
      type: number
      jsonPath: .status.learningCostUsd
      priority: 0
    - name: State
      type: string
      jsonPath: .status.state
      priority: 0
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
      priority: 0
    schema:
      openAPIV3Schema:
        description: One inventory of a Lineage and the games played with it. Only the operator writes it.
        properties:
          spec:
            properties:
              lineage:
                description: The Lineage that it belongs to, in the same namespace.
                maxLength: 63
                type: string
              index:
                description: How many rounds of reflection came before it.
                minimum: 0
                type: integer
            required:
            - lineage
            - index
            type: object
            description: Which checkpoint this is.
            x-kubernetes-validations:
            - rule: self == oldSelf
              message: is immutable
          status:
            properties:
              state:
                description: '`Complete` once all its games have finished and the next inventory, if any is due,
                  is settled.'
                enum:
                - Playing
                - Reflecting
                - Complete
                type: string
              inventory:
                description: The hash of the inventory that its games are played with.
                type: string
              splits:
                additionalProperties:
                  properties:
                    planned:
                      description: How many games the split plays.
                      type: integer
                    games:
                      description: How many have finished.
                      type: integer
                    wins:
                      description: Games won.
                      type: integer
                    draws:
                      description: Games drawn.
                      type: integer
                    losses:
                      description: Games lost, forfeits included.
                      type: integer
                    forfeits:
                      description: Games lost by the agent's own fault, such as a tool time-out.
                      type: integer
                    score:
                      type: number
                      description: From 0 to 100. Absent until every game has finished.
                  required:
                  - planned
                  - games
                  - wins
                  - draws
                  - losses
                  - forfeits
                  type: object
                description: Results of `train`, `id` and `ood`.
                type: object
              learningCostUsd:
                description: What the training and reflection of all earlier checkpoints cost.
                type: number
              spendUsd:
                description: What its own finished games and reflection attempts cost.
                type: number
              attempts:
                description: Finished reflection attempts.
                type: integer
              rejections:
                description: Attempts whose inventory failed validation.
                type: integer
            required:
            - state
            - inventory
            - splits
            - learningCostUsd
            - spendUsd
            - attempts
            - rejections
            type: object
            description: Its results so far.
        required:
        - spec
        type: object
