# Written by scripts/generate. Edit the models in operator/plasticity/api/ instead.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: studies.plasticity.dev
spec:
  group: plasticity.dev
  scope: Namespaced
  names:
    kind: Study
    plural: studies
    singular: study
    categories:
    - plasticity
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Lineages
      type: string
      jsonPath: .status.progress
      priority: 0
    - name: Spend-USD
      type: number
      jsonPath: .status.spendUsd
      priority: 0
    - name: Budget-USD
      type: number
      jsonPath: .spec.budget.maxUsd
      priority: 0
    - name: State
      type: string
      jsonPath: .status.state
      priority: 0
    - name: Verdict
      type: string
      jsonPath: .status.verdict
      priority: 0
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
      priority: 0
    - name: Message
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].message
      priority: 1
    schema:
      openAPIV3Schema:
        type: object
        description: Lineages that are run alike, under one budget, to say which arm learns more per dollar.
        required:
        - spec
        properties:
          metadata:
            type: object
            properties:
              name:
                type: string
                pattern: ^[a-z0-9]([-a-z0-9.]{0,61}[a-z0-9])?$
          spec:
            properties:
              template:
                default: {}
                description: 'What all lineages share: any field of a Lineage but `budget`, `seed`, `suspend` and
                  `diagnosis`.'
                type: object
                x-kubernetes-preserve-unknown-fields: true
              arms:
                description: The models or methods to compare. The first is the control.
                items:
                  properties:
                    name:
                      description: The arm's name. Its other fields are a Lineage's, and are merged over the template.
                      pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                      type: string
                  required:
                  - name
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 64
                minItems: 1
                type: array
              environments:
                items:
                  properties:
                    name:
                      pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                      type: string
                      description: The environment's name, by default its preset. Its other fields are a Lineage's
                        `environment`.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 16
                minItems: 1
                type: array
                description: Each arm plays each of these. Defaults to the template's.
              replicates:
                x-kubernetes-preserve-unknown-fields: true
                default: 4
                description: How many lineages each arm runs in each environment. With `{min, max}`, it stops at
                  a verdict.
              design:
                default: lean
                description: '`lean` is 8 rounds, scored on fresh training games. `paper` is 20 rounds with the
                  paper''s splits.'
                enum:
                - lean
                - paper
                type: string
              budget:
                properties:
                  maxUsd:
                    description: The most that may be spent, in USD. Work pauses there, and goes on when you raise
                      it.
                    exclusiveMinimum: true
                    maximum: 100000000
                    type: number
                    minimum: 0
                required:
                - maxUsd
                type: object
                description: The limit on what all lineages spend together. Required unless every arm is a baseline.
              seed:
                default: 0
                description: The first replicate's seed, from which the others derive. A replicate has the same
                  one in every arm.
                maximum: 2147483647
                minimum: 0
                type: integer
              suspend:
                default: false
                description: Pauses every lineage with its games intact.
                type: boolean
              settlements:
                additionalProperties:
                  items:
                    properties:
                      through:
                        description: A time in UTC, such as `2027-01-31T18:00:00Z`. It covers the unsettled calls
                          that were sent by then.
                        maxLength: 20
                        pattern: ^[0-9]{4}(-[0-9]{2}){2}T[0-9]{2}(:[0-9]{2}){2}Z$
                        type: string
                      billedUsd:
                        description: What the provider billed for those calls together.
                        maximum: 100000000
                        minimum: 0
                        type: number
                      note:
                        default: ''
                        description: For the record, such as the number of the invoice.
                        maxLength: 500
                        type: string
                    required:
                    - through
                    - billedUsd
                    type: object
                  maxItems: 200
                  type: array
                default: {}
                description: 'A list of settlements under each lineage''s name: what you were billed for its `unconfirmed`
                  calls.'
                maxProperties: 200
                type: object
            required:
            - arms
            type: object
            description: The arms, and how far to compare them.
          status:
            properties:
              observedGeneration:
                type: integer
                description: The generation of the spec that this status describes.
              state:
                enum:
                - Queued
                - Starting
                - Running
                - Pausing
                - Suspended
                - BudgetReached
                - CeilingReached
                - Stalled
                - Complete
                type: string
                description: The conditions in one word.
              conditions:
                description: '`Ready`, `Reconciling`, `Stalled`, `Paused` and `Complete`.'
                items:
                  properties:
                    type:
                      description: What the condition is about.
                      enum:
                      - Ready
                      - Reconciling
                      - Stalled
                      - Paused
                      - Complete
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - 'True'
                      - 'False'
                      type: string
                    reason:
                      description: The cause, as one CamelCase word.
                      type: string
                    message:
                      description: The cause in plain words, with the fix if one is needed.
                      type: string
                    observedGeneration:
                      description: The generation of the spec that it describes.
                      type: integer
                    lastTransitionTime:
                      description: When `status` last changed.
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - observedGeneration
                  - lastTransitionTime
                  type: object
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - type
              progress:
                type: string
                description: Complete lineages over those that are planned, such as `3/8`.
              counts:
                additionalProperties:
                  type: integer
                default: {}
                description: How many of the lineages that have begun are in each state.
                type: object
              spendUsd:
                type: number
                description: All that counts against the budget, rounded.
              erasedUsd:
                default: 0
                description: How much of `spendUsd` is the shares of lineages whose records were erased.
                type: number
              verdict:
                type: string
                description: The verdict. With several comparisons, how many have each verdict.
              comparisons:
                description: Each arm against the control in each environment, as `plasticity compare` gives it.
                items:
                  properties:
                    arm:
                      description: The arm that is compared.
                      type: string
                    against:
                      description: The control.
                      type: string
                    environment:
                      type: string
                      description: What both played.
                    replicates:
                      description: How many both have finished.
                      type: integer
                    difference:
                      type: number
                      description: The arm's mean gain less the control's, in points.
                    ciLow:
                      type: number
                      description: The lower end of its 95% interval.
                    ciHigh:
                      type: number
                      description: The upper end.
                    verdict:
                      description: Whether the arm learns more for the money than the control.
                      enum:
                      - better
                      - worse
                      - undecided
                      type: string
                    sentence:
                      description: The verdict and its figures as a sentence.
                      type: string
                  required:
                  - arm
                  - against
                  - replicates
                  - verdict
                  - sentence
                  type: object
                type: array
              planned:
                properties:
                  min:
                    description: How many replicates are run, whatever they show.
                    maximum: 200
                    minimum: 1
                    type: integer
                  max:
                    description: How many are run if the comparison stays undecided.
                    maximum: 200
                    minimum: 1
                    type: integer
                required:
                - min
                - max
                type: object
                description: The replicates that were asked for at the start. Any beyond them widen the intervals.
              lineages:
                description: Every lineage that has begun.
                items:
                  properties:
                    name:
                      description: The Lineage.
                      type: string
                    shareUsd:
                      type: number
                      description: The most that it may spend. Absent without a budget.
                    spendUsd:
                      default: 0
                      description: All that counts against its share.
                      type: number
                    erasable:
                      default: false
                      description: Whether deleting it would erase its records.
                      type: boolean
                  required:
                  - name
                  type: object
                type: array
            type: object
            description: A summary of the records in the store.
