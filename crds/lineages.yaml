# Written by scripts/generate. Edit the models in operator/plasticity/api/ instead.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: lineages.plasticity.dev
spec:
  group: plasticity.dev
  scope: Namespaced
  names:
    kind: Lineage
    plural: lineages
    singular: lineage
    categories:
    - plasticity
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Model
      type: string
      jsonPath: .spec.model.name
      priority: 0
    - name: Environment
      type: string
      jsonPath: .spec.environment.preset
      priority: 0
    - name: Checkpoint
      type: integer
      jsonPath: .status.checkpoint
      priority: 0
    - name: Held-out
      type: number
      jsonPath: .status.heldOutScore
      priority: 0
    - name: Spend-USD
      type: number
      jsonPath: .status.spendUsd
      priority: 0
    - name: State
      type: string
      jsonPath: .status.state
      priority: 0
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
      priority: 0
    - name: P-sat
      type: number
      jsonPath: .status.plasticity.pSat
      priority: 1
    - name: Forecast-USD
      type: number
      jsonPath: .status.forecastUsd
      priority: 1
    - name: Message
      type: string
      jsonPath: .status.conditions[?(@.type=="Ready")].message
      priority: 1
    schema:
      openAPIV3Schema:
        type: object
        description: One frozen model that plays, reflects and hands its inventory from checkpoint to checkpoint.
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
              model:
                properties:
                  provider:
                    description: Whose API to call. `baseline` is a free scripted agent and no language model.
                    enum: &id002
                    - anthropic
                    - openai
                    - google
                    - openai-compatible
                    - baseline
                    type: string
                  name:
                    description: 'The provider''s name for the model. For `baseline`: `random` or `learner`, or
                      on tasks `reference`.'
                    maxLength: 200
                    minLength: 1
                    type: string
                  apiKeySecretRef:
                    properties:
                      name:
                        description: A Secret in the Lineage's namespace.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                      key:
                        default: api-key
                        description: The entry of that Secret that holds the key.
                        maxLength: 253
                        pattern: ^[-._a-zA-Z0-9]+$
                        type: string
                    required: &id003
                    - name
                    type: object
                    description: Where a cluster run finds its key. A local run reads the provider's usual variable
                      instead.
                  apiKeyEnv:
                    maxLength: 100
                    pattern: ^PLASTICITY_[A-Z0-9_]+$
                    type: string
                    description: Another variable in which a local run finds its key. Its name must begin with `PLASTICITY_`.
                  baseUrl:
                    maxLength: 2000
                    pattern: ^https?://[^\s@/?#]+([/?][^\s#]*)?$
                    type: string
                    description: The address of another server. A local run sends it the key in `PLASTICITY_API_KEY`
                      or `apiKeyEnv`.
                  maxOutputTokens:
                    maximum: 2000000
                    minimum: 16
                    type: integer
                    description: The most that one call may write, reasoning included. Defaults to the model's maximum,
                      if known.
                  reasoningEffort:
                    enum: &id004
                    - none
                    - minimal
                    - low
                    - medium
                    - high
                    - xhigh
                    - max
                    type: string
                    description: How hard the model thinks. Defaults to the provider's own default.
                  temperature:
                    maximum: 2
                    minimum: 0
                    type: number
                    description: The sampling temperature. Defaults to the provider's own default.
                  topP:
                    exclusiveMinimum: true
                    maximum: 1
                    type: number
                    description: The share of probability that sampling draws from. Defaults to the provider's own
                      default.
                    minimum: 0
                  serviceTier:
                    type: string
                    description: Asks for the slower, cheaper tier. Each call is priced as the tier that its reply
                      names.
                    enum:
                    - flex
                  extraBody:
                    maxProperties: 64
                    type: object
                    description: More fields for each request's body. Any that could break the budget or reach the
                      web are refused.
                    x-kubernetes-preserve-unknown-fields: true
                  headers:
                    additionalProperties:
                      maxLength: 1000
                      pattern: ^[!-~]([ -~]*[!-~])?$
                      type: string
                    maxProperties: 16
                    type: object
                    description: More headers for each request. They are stored with the results, so they are not
                      for secrets.
                  textToolCalls:
                    default: false
                    description: Also accept a tool call written as text after `FINAL_TOOL_CALL_JSON:`.
                    type: boolean
                  prices:
                    properties:
                      input:
                        description: USD per million input tokens that no cache served.
                        maximum: 100000
                        minimum: 0
                        type: number
                      output:
                        description: USD per million output tokens, reasoning included.
                        maximum: 100000
                        minimum: 0
                        type: number
                      cacheRead:
                        maximum: 100000
                        minimum: 0
                        type: number
                        description: USD per million tokens read from the cache. A run that needs it stalls until
                          it is added.
                      cacheWrite:
                        maximum: 100000
                        minimum: 0
                        type: number
                        description: USD per million tokens written to the cache. A run that needs it stalls until
                          it is added.
                      flexFactor:
                        exclusiveMinimum: true
                        maximum: 1
                        type: number
                        description: What a call on the flex tier costs, as a share of these prices. Required with
                          `serviceTier`.
                        minimum: 0
                    required: &id005
                    - input
                    - output
                    type: object
                    description: Replaces the built-in price list. Required for a model that the list lacks.
                    x-kubernetes-validations:
                    - rule: 'has(self.input) ? has(oldSelf.input) && self.input == oldSelf.input : !has(oldSelf.input)'
                      message: 'is immutable, as it defines the experiment: use a new Lineage'
                      fieldPath: .input
                    - rule: 'has(self.output) ? has(oldSelf.output) && self.output == oldSelf.output : !has(oldSelf.output)'
                      message: 'is immutable, as it defines the experiment: use a new Lineage'
                      fieldPath: .output
                    - rule: 'has(self.flexFactor) ? has(oldSelf.flexFactor) && self.flexFactor == oldSelf.flexFactor
                        : !has(oldSelf.flexFactor)'
                      message: 'is immutable, as it defines the experiment: use a new Lineage'
                      fieldPath: .flexFactor
                required: &id006
                - provider
                - name
                type: object
                description: The frozen model that plays. It also reflects, unless `reflection.model` names another.
                x-kubernetes-validations:
                - rule: self.provider != 'openai-compatible' || has(self.baseUrl)
                  message: baseUrl is required for provider openai-compatible
                - rule: self.provider != 'baseline' || self.name in ['random', 'learner', 'reference']
                  message: name must be random, learner or reference for provider baseline
                - rule: 'has(self.provider) ? has(oldSelf.provider) && self.provider == oldSelf.provider : !has(oldSelf.provider)'
                  message: 'is immutable, as it defines the experiment: use a new Lineage'
                  fieldPath: .provider
                - rule: 'has(self.baseUrl) ? has(oldSelf.baseUrl) && self.baseUrl == oldSelf.baseUrl : !has(oldSelf.baseUrl)'
                  message: 'is immutable, as it defines the experiment: use a new Lineage'
                  fieldPath: .baseUrl
                - rule: 'has(self.maxOutputTokens) ? has(oldSelf.maxOutputTokens) && self.maxOutputTokens == oldSelf.maxOutputTokens
                    : !has(oldSelf.maxOutputTokens)'
                  message: 'is immutable, as it defines the experiment: use a new Lineage'
                  fieldPath: .maxOutputTokens
                - rule: 'has(self.reasoningEffort) ? has(oldSelf.reasoningEffort) && self.reasoningEffort == oldSelf.reasoningEffort
                    : !has(oldSelf.reasoningEffort)'
                  message: 'is immutable, as it defines the experiment: use a new Lineage'
                  fieldPath: .reasoningEffort
                - rule: 'has(self.temperature) ? has(oldSelf.temperature) && self.temperature == oldSelf.temperature
                    : !has(oldSelf.temperature)'
                  message: 'is immutable, as it defines the experiment: use a new Lineage'
                  fieldPath: .temperature
                - rule: 'has(self.topP) ? has(oldSelf.topP) && self.topP == oldSelf.topP : !has(oldSelf.topP)'
                  message: 'is immutable, as it defines the experiment: use a new Lineage'
                  fieldPath: .topP
                - rule: 'has(self.serviceTier) ? has(oldSelf.serviceTier) && self.serviceTier == oldSelf.serviceTier
                    : !has(oldSelf.serviceTier)'
                  message: 'is immutable, as it defines the experiment: use a new Lineage'
                  fieldPath: .serviceTier
                - rule: 'has(self.extraBody) ? has(oldSelf.extraBody) && self.extraBody == oldSelf.extraBody : !has(oldSelf.extraBody)'
                  message: 'is immutable, as it defines the experiment: use a new Lineage'
                  fieldPath: .extraBody
                - rule: 'has(self.headers) ? has(oldSelf.headers) && self.headers == oldSelf.headers : !has(oldSelf.headers)'
                  message: 'is immutable, as it defines the experiment: use a new Lineage'
                  fieldPath: .headers
                - rule: 'has(self.textToolCalls) ? has(oldSelf.textToolCalls) && self.textToolCalls == oldSelf.textToolCalls
                    : !has(oldSelf.textToolCalls)'
                  message: 'is immutable, as it defines the experiment: use a new Lineage'
                  fieldPath: .textToolCalls
              environment:
                properties:
                  preset:
                    description: A built-in game, `tasks`, `problems`, or a plug-in's preset, whose name has a dot.
                    maxLength: 63
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - rule: self.contains('.') || self in ['chess-easy', 'chess-hard', 'go', 'hex', 'nethack', 'problems',
                        'tasks']
                      message: must be one of chess-easy, chess-hard, go, hex, nethack, problems, tasks, or a plug-in's
                        preset, whose name has a dot
                  options:
                    default: {}
                    description: The settings of `tasks`, `problems` or a plug-in. They are checked before anything
                      is spent.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  openings:
                    enum:
                    - fresh
                    - paper
                    type: string
                    description: Where Go and Hex games start. `fresh`, the default in Go and under `lean`, repeats
                      no training game.
                  train:
                    properties:
                      games:
                        maximum: 10000
                        minimum: 0
                        type: integer
                        description: How many games each checkpoint plays. Defaults to the preset's.
                      levels:
                        items:
                          type: integer
                        maxItems: 64
                        minItems: 1
                        type: array
                        description: 'The opponent''s strengths, taken in turn: Stockfish skills, GNU Go levels
                          or Hex nodes per move.'
                    type: object
                    default: {}
                    description: The games that reflection learns from.
                  id:
                    properties:
                      games:
                        maximum: 10000
                        minimum: 0
                        type: integer
                        description: How many games each checkpoint plays. Defaults to the preset's.
                      levels:
                        items:
                          type: integer
                        maxItems: 64
                        minItems: 1
                        type: array
                        description: 'The opponent''s strengths, taken in turn: Stockfish skills, GNU Go levels
                          or Hex nodes per move.'
                    type: object
                    default: {}
                    description: Held-out games at the training difficulty.
                  ood:
                    properties:
                      games:
                        maximum: 10000
                        minimum: 0
                        type: integer
                        description: How many games each checkpoint plays. Defaults to the preset's.
                      levels:
                        items:
                          type: integer
                        maxItems: 64
                        minItems: 1
                        type: array
                        description: 'The opponent''s strengths, taken in turn: Stockfish skills, GNU Go levels
                          or Hex nodes per move.'
                    type: object
                    default: {}
                    description: Held-out games against stronger opponents.
                required:
                - preset
                type: object
                description: The game or tasks that it plays.
                x-kubernetes-validations:
                - rule: self.preset != 'chess-easy' || !has(self.train.levels) || self.train.levels.all(n, n >=
                    0 && n <= 20)
                  message: must be from 0 to 20 for chess-easy
                  fieldPath: .train.levels
                - rule: self.preset != 'chess-easy' || !has(self.id.levels) || self.id.levels.all(n, n >= 0 && n
                    <= 20)
                  message: must be from 0 to 20 for chess-easy
                  fieldPath: .id.levels
                - rule: self.preset != 'chess-easy' || !has(self.ood.levels) || self.ood.levels.all(n, n >= 0 &&
                    n <= 20)
                  message: must be from 0 to 20 for chess-easy
                  fieldPath: .ood.levels
                - rule: self.preset != 'chess-hard' || !has(self.train.levels) || self.train.levels.all(n, n >=
                    0 && n <= 20)
                  message: must be from 0 to 20 for chess-hard
                  fieldPath: .train.levels
                - rule: self.preset != 'chess-hard' || !has(self.id.levels) || self.id.levels.all(n, n >= 0 && n
                    <= 20)
                  message: must be from 0 to 20 for chess-hard
                  fieldPath: .id.levels
                - rule: self.preset != 'chess-hard' || !has(self.ood.levels) || self.ood.levels.all(n, n >= 0 &&
                    n <= 20)
                  message: must be from 0 to 20 for chess-hard
                  fieldPath: .ood.levels
                - rule: self.preset != 'go' || !has(self.train.levels) || self.train.levels.all(n, n >= 0 && n <=
                    10)
                  message: must be from 0 to 10 for go
                  fieldPath: .train.levels
                - rule: self.preset != 'go' || !has(self.id.levels) || self.id.levels.all(n, n >= 0 && n <= 10)
                  message: must be from 0 to 10 for go
                  fieldPath: .id.levels
                - rule: self.preset != 'go' || !has(self.ood.levels) || self.ood.levels.all(n, n >= 0 && n <= 10)
                  message: must be from 0 to 10 for go
                  fieldPath: .ood.levels
                - rule: self.preset != 'hex' || !has(self.train.levels) || self.train.levels.all(n, n >= 1 && n
                    <= 10000000)
                  message: must be from 1 to 10000000 for hex
                  fieldPath: .train.levels
                - rule: self.preset != 'hex' || !has(self.id.levels) || self.id.levels.all(n, n >= 1 && n <= 10000000)
                  message: must be from 1 to 10000000 for hex
                  fieldPath: .id.levels
                - rule: self.preset != 'hex' || !has(self.ood.levels) || self.ood.levels.all(n, n >= 1 && n <= 10000000)
                  message: must be from 1 to 10000000 for hex
                  fieldPath: .ood.levels
                - rule: self.preset != 'nethack' || !has(self.train.levels) || self.train.levels.all(n, n >= 1 &&
                    n <= 1)
                  message: must be from 1 to 1 for nethack
                  fieldPath: .train.levels
                - rule: self.preset != 'nethack' || !has(self.id.levels) || self.id.levels.all(n, n >= 1 && n <=
                    1)
                  message: must be from 1 to 1 for nethack
                  fieldPath: .id.levels
                - rule: self.preset != 'nethack' || !has(self.ood.levels) || self.ood.levels.all(n, n >= 1 && n
                    <= 1)
                  message: must be from 1 to 1 for nethack
                  fieldPath: .ood.levels
              agent:
                default: builtin
                description: What drives the model in a game. Claude Code needs provider `anthropic`, and Codex
                  needs `openai`.
                enum:
                - builtin
                - claude-code
                - codex
                - program
                type: string
              rounds:
                default: 20
                description: How often the model reflects, giving checkpoints 0 to `rounds`. Raise it to extend
                  a lineage.
                maximum: 200
                minimum: 0
                type: integer
                x-kubernetes-validations:
                - rule: self >= oldSelf
                  message: can be raised but not lowered
              budget:
                properties:
                  maxUsd:
                    description: The most that may be spent, in USD. Work pauses there, and goes on when you raise
                      it.
                    exclusiveMinimum: true
                    maximum: 100000000
                    type: number
                    minimum: 0
                required: &id007
                - maxUsd
                type: object
                description: The limit on what the lineage spends. Required for every provider but `baseline`.
              parallelism:
                default: 16
                description: How many games and reflections may run at once.
                maximum: 1024
                minimum: 1
                type: integer
              seed:
                default: 0
                description: Decides which games are played. Lineages with the same seed get the same games.
                maximum: 2147483647
                minimum: 0
                type: integer
              suspend:
                default: false
                description: Pauses the lineage with its games intact.
                type: boolean
              stopWhenSaturated:
                default: false
                description: Ends the lineage early, once its training scores have levelled off.
                type: boolean
              moreGames:
                items:
                  properties:
                    checkpoints:
                      description: The checkpoints that get more games.
                      items:
                        maximum: 200
                        minimum: 0
                        type: integer
                      maxItems: 201
                      minItems: 1
                      type: array
                    split:
                      default: id
                      description: The held-out split.
                      enum:
                      - id
                      - ood
                      type: string
                    games:
                      description: How many games that split then has in all, at each of those checkpoints.
                      maximum: 10000
                      minimum: 1
                      type: integer
                  required:
                  - checkpoints
                  - games
                  type: object
                maxItems: 50
                type: array
                description: Adds held-out games to chosen checkpoints, also after the end. Learning cost stays
                  as it was.
              settlements:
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
                  required: &id008
                  - through
                  - billedUsd
                  type: object
                maxItems: 200
                type: array
                description: What you were billed for `unconfirmed` calls. Until then, each holds its worst case
                  of the budget.
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys:
                - through
              acceptChanges:
                additionalProperties:
                  maxLength: 500
                  minLength: 1
                  type: string
                maxProperties: 32
                type: object
                description: Lets the lineage go on after its model was renamed or a version changed. Each entry
                  is a new value.
              startFrom:
                properties:
                  lineage:
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9.]{0,61}[a-z0-9])?$
                    type: string
                    description: A lineage in the same store, which on a cluster means the same namespace.
                  checkpoint:
                    maximum: 200
                    minimum: 0
                    type: integer
                    description: The checkpoint whose inventory is taken. Required with `lineage`.
                  folder:
                    maxLength: 1000
                    minLength: 1
                    type: string
                    description: 'In place of `lineage`, for a local run: a folder, relative to the manifest.'
                  files:
                    additionalProperties:
                      maxLength: 65536
                      minLength: 1
                      type: string
                    maxProperties: 64
                    type: object
                    description: 'In place of `lineage`: the text of each file, by its path.'
                  without:
                    items:
                      maxLength: 20
                      pattern: ^AR-[0-9]+$
                      type: string
                    maxItems: 200
                    type: array
                    description: Artifacts to leave out, by id.
                type: object
                description: The inventory of checkpoint 0, in place of an empty one.
                x-kubernetes-validations:
                - rule: '!has(self.folder)'
                  message: 'is for local runs: use files on a cluster'
                  fieldPath: .folder
                - rule: has(self.folder) || has(self.lineage) != has(self.files)
                  message: give exactly one of lineage and files
                - rule: has(self.lineage) == has(self.checkpoint)
                  message: lineage and checkpoint go together
              deletionPolicy:
                default: Retain
                description: On a cluster, whether the records stay in the store when you delete the Lineage.
                enum:
                - Retain
                - Delete
                type: string
              sandbox:
                properties:
                  cpu:
                    default: 1
                    description: Cores for each sandbox, as a number. It decides how deep the model's own tools
                      can search.
                    maximum: 256
                    minimum: 0.05
                    type: number
                  memory:
                    default: 2Gi
                    description: Memory for each sandbox, in `Mi` (at least 100) or `Gi`.
                    maxLength: 8
                    pattern: ^([1-9][0-9]{2,5}Mi|[1-9][0-9]{0,2}Gi)$
                    type: string
                  allowImports:
                    default: false
                    description: Lets the actor's Python interpreter import the standard library and open files.
                    type: boolean
                type: object
                default: {}
                description: The sandbox in which each game and reflection runs the model's code.
              actor:
                properties:
                  program:
                    properties:
                      command:
                        description: The executable and its arguments. They do not pass through a shell.
                        items:
                          maxLength: 16384
                          type: string
                        maxItems: 64
                        minItems: 1
                        type: array
                      files:
                        additionalProperties:
                          maxLength: 262144
                          type: string
                        default: {}
                        description: The text of each file, by its path under /program. One that begins with `#!`
                          is executable.
                        maxProperties: 64
                        type: object
                      image:
                        maxLength: 500
                        pattern: ^[a-zA-Z0-9][-a-zA-Z0-9._/:@]*$
                        type: string
                        description: The container image to run it in, which must have Bash. Defaults to the usual
                          sandbox.
                    required: &id001
                    - command
                    type: object
                    description: 'Your own agent, for `agent: program`.'
                  preloadInventory:
                    default: false
                    description: Loads the inventory's tools and shows its notes before each game, so the actor
                      cannot miss them.
                    type: boolean
                  maxCalls:
                    maximum: 100000
                    minimum: 1
                    type: integer
                    description: How many model calls a game may make. Defaults to the preset's.
                  toolTimeoutSeconds:
                    maximum: 86400
                    minimum: 1
                    type: integer
                    description: How long one Bash or Python call may run. Defaults to the preset's.
                  maxOutputTokens:
                    minimum: 1
                    type: integer
                    description: How many output tokens a game may use before it is forfeited. Unlimited by default.
                  activeSeconds:
                    maximum: 604800
                    minimum: 1
                    type: integer
                    description: How long a timed game, like NetHack, may spend in model calls and tools. Defaults
                      to the preset's.
                  contextTokens:
                    minimum: 1000
                    type: integer
                    description: In a timed game, the context at which the actor writes notes and starts anew. Defaults
                      to 100,000.
                type: object
                default: {}
                description: How the model plays, and the limits of one game.
              reflection:
                properties:
                  method:
                    default: paper
                    description: 'How the inventory is revised: as in the paper, by edits to one short text, or
                      by your program.'
                    enum:
                    - paper
                    - playbook
                    - program
                    type: string
                  agent:
                    enum:
                    - builtin
                    - claude-code
                    - codex
                    type: string
                    description: 'What drives the model under `method: paper`. Defaults to Claude Code or Codex
                      where it also plays.'
                  program:
                    properties:
                      command:
                        description: The executable and its arguments. They do not pass through a shell.
                        items:
                          maxLength: 16384
                          type: string
                        maxItems: 64
                        minItems: 1
                        type: array
                      files:
                        additionalProperties:
                          maxLength: 262144
                          type: string
                        default: {}
                        description: The text of each file, by its path under /program. One that begins with `#!`
                          is executable.
                        maxProperties: 64
                        type: object
                      image:
                        maxLength: 500
                        pattern: ^[a-zA-Z0-9][-a-zA-Z0-9._/:@]*$
                        type: string
                        description: The container image to run it in, which must have Bash. Defaults to the usual
                          sandbox.
                    required: *id001
                    type: object
                    description: 'Your own learning method, for `method: program`.'
                  trialGames:
                    default: 40
                    description: How many games your program may ask for in one round, to try out inventories.
                    maximum: 10000
                    minimum: 0
                    type: integer
                  activeSeconds:
                    default: 3600
                    description: How long your program may run in one attempt, apart from its trial games.
                    maximum: 604800
                    minimum: 1
                    type: integer
                  model:
                    properties:
                      provider:
                        description: Whose API to call. `baseline` is a free scripted agent and no language model.
                        enum: *id002
                        type: string
                      name:
                        description: 'The provider''s name for the model. For `baseline`: `random` or `learner`,
                          or on tasks `reference`.'
                        maxLength: 200
                        minLength: 1
                        type: string
                      apiKeySecretRef:
                        properties:
                          name:
                            description: A Secret in the Lineage's namespace.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                          key:
                            default: api-key
                            description: The entry of that Secret that holds the key.
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                        required: *id003
                        type: object
                        description: Where a cluster run finds its key. A local run reads the provider's usual variable
                          instead.
                      apiKeyEnv:
                        maxLength: 100
                        pattern: ^PLASTICITY_[A-Z0-9_]+$
                        type: string
                        description: Another variable in which a local run finds its key. Its name must begin with
                          `PLASTICITY_`.
                      baseUrl:
                        maxLength: 2000
                        pattern: ^https?://[^\s@/?#]+([/?][^\s#]*)?$
                        type: string
                        description: The address of another server. A local run sends it the key in `PLASTICITY_API_KEY`
                          or `apiKeyEnv`.
                      maxOutputTokens:
                        maximum: 2000000
                        minimum: 16
                        type: integer
                        description: The most that one call may write, reasoning included. Defaults to the model's
                          maximum, if known.
                      reasoningEffort:
                        enum: *id004
                        type: string
                        description: How hard the model thinks. Defaults to the provider's own default.
                      temperature:
                        maximum: 2
                        minimum: 0
                        type: number
                        description: The sampling temperature. Defaults to the provider's own default.
                      topP:
                        exclusiveMinimum: true
                        maximum: 1
                        type: number
                        description: The share of probability that sampling draws from. Defaults to the provider's
                          own default.
                        minimum: 0
                      serviceTier:
                        type: string
                        description: Asks for the slower, cheaper tier. Each call is priced as the tier that its
                          reply names.
                        enum:
                        - flex
                      extraBody:
                        maxProperties: 64
                        type: object
                        description: More fields for each request's body. Any that could break the budget or reach
                          the web are refused.
                        x-kubernetes-preserve-unknown-fields: true
                      headers:
                        additionalProperties:
                          maxLength: 1000
                          pattern: ^[!-~]([ -~]*[!-~])?$
                          type: string
                        maxProperties: 16
                        type: object
                        description: More headers for each request. They are stored with the results, so they are
                          not for secrets.
                      textToolCalls:
                        default: false
                        description: Also accept a tool call written as text after `FINAL_TOOL_CALL_JSON:`.
                        type: boolean
                      prices:
                        properties:
                          input:
                            description: USD per million input tokens that no cache served.
                            maximum: 100000
                            minimum: 0
                            type: number
                          output:
                            description: USD per million output tokens, reasoning included.
                            maximum: 100000
                            minimum: 0
                            type: number
                          cacheRead:
                            maximum: 100000
                            minimum: 0
                            type: number
                            description: USD per million tokens read from the cache. A run that needs it stalls
                              until it is added.
                          cacheWrite:
                            maximum: 100000
                            minimum: 0
                            type: number
                            description: USD per million tokens written to the cache. A run that needs it stalls
                              until it is added.
                          flexFactor:
                            exclusiveMinimum: true
                            maximum: 1
                            type: number
                            description: What a call on the flex tier costs, as a share of these prices. Required
                              with `serviceTier`.
                            minimum: 0
                        required: *id005
                        type: object
                        description: Replaces the built-in price list. Required for a model that the list lacks.
                        x-kubernetes-validations:
                        - rule: 'has(self.input) ? has(oldSelf.input) && self.input == oldSelf.input : !has(oldSelf.input)'
                          message: 'is immutable, as it defines the experiment: use a new Lineage'
                          fieldPath: .input
                        - rule: 'has(self.output) ? has(oldSelf.output) && self.output == oldSelf.output : !has(oldSelf.output)'
                          message: 'is immutable, as it defines the experiment: use a new Lineage'
                          fieldPath: .output
                        - rule: 'has(self.flexFactor) ? has(oldSelf.flexFactor) && self.flexFactor == oldSelf.flexFactor
                            : !has(oldSelf.flexFactor)'
                          message: 'is immutable, as it defines the experiment: use a new Lineage'
                          fieldPath: .flexFactor
                    required: *id006
                    type: object
                    description: The model that learns, with its own key and prices. Defaults to the one that plays.
                    x-kubernetes-validations:
                    - rule: self.provider != 'openai-compatible' || has(self.baseUrl)
                      message: baseUrl is required for provider openai-compatible
                    - rule: 'has(self.provider) ? has(oldSelf.provider) && self.provider == oldSelf.provider : !has(oldSelf.provider)'
                      message: 'is immutable, as it defines the experiment: use a new Lineage'
                      fieldPath: .provider
                    - rule: 'has(self.baseUrl) ? has(oldSelf.baseUrl) && self.baseUrl == oldSelf.baseUrl : !has(oldSelf.baseUrl)'
                      message: 'is immutable, as it defines the experiment: use a new Lineage'
                      fieldPath: .baseUrl
                    - rule: 'has(self.maxOutputTokens) ? has(oldSelf.maxOutputTokens) && self.maxOutputTokens ==
                        oldSelf.maxOutputTokens : !has(oldSelf.maxOutputTokens)'
                      message: 'is immutable, as it defines the experiment: use a new Lineage'
                      fieldPath: .maxOutputTokens
                    - rule: 'has(self.reasoningEffort) ? has(oldSelf.reasoningEffort) && self.reasoningEffort ==
                        oldSelf.reasoningEffort : !has(oldSelf.reasoningEffort)'
                      message: 'is immutable, as it defines the experiment: use a new Lineage'
                      fieldPath: .reasoningEffort
                    - rule: 'has(self.temperature) ? has(oldSelf.temperature) && self.temperature == oldSelf.temperature
                        : !has(oldSelf.temperature)'
                      message: 'is immutable, as it defines the experiment: use a new Lineage'
                      fieldPath: .temperature
                    - rule: 'has(self.topP) ? has(oldSelf.topP) && self.topP == oldSelf.topP : !has(oldSelf.topP)'
                      message: 'is immutable, as it defines the experiment: use a new Lineage'
                      fieldPath: .topP
                    - rule: 'has(self.serviceTier) ? has(oldSelf.serviceTier) && self.serviceTier == oldSelf.serviceTier
                        : !has(oldSelf.serviceTier)'
                      message: 'is immutable, as it defines the experiment: use a new Lineage'
                      fieldPath: .serviceTier
                    - rule: 'has(self.extraBody) ? has(oldSelf.extraBody) && self.extraBody == oldSelf.extraBody
                        : !has(oldSelf.extraBody)'
                      message: 'is immutable, as it defines the experiment: use a new Lineage'
                      fieldPath: .extraBody
                    - rule: 'has(self.headers) ? has(oldSelf.headers) && self.headers == oldSelf.headers : !has(oldSelf.headers)'
                      message: 'is immutable, as it defines the experiment: use a new Lineage'
                      fieldPath: .headers
                    - rule: 'has(self.textToolCalls) ? has(oldSelf.textToolCalls) && self.textToolCalls == oldSelf.textToolCalls
                        : !has(oldSelf.textToolCalls)'
                      message: 'is immutable, as it defines the experiment: use a new Lineage'
                      fieldPath: .textToolCalls
                  maxCalls:
                    maximum: 100000
                    minimum: 1
                    type: integer
                    description: How many model calls an attempt may make. Defaults to the preset's.
                  toolTimeoutSeconds:
                    maximum: 86400
                    minimum: 1
                    type: integer
                    description: How long one Bash call may run. Defaults to the preset's.
                  maxAttempts:
                    maximum: 20
                    minimum: 1
                    type: integer
                    description: How many attempts a round gets to write a valid inventory. Defaults to the preset's.
                  evidence:
                    default: training
                    description: What reflection sees. With `none` it sees no game, which shows what thought alone
                      can gain.
                    enum:
                    - training
                    - none
                    type: string
                  gate:
                    properties:
                      games:
                        default: 12
                        description: How many fresh training games the new inventory and the old one each play.
                        maximum: 1000
                        minimum: 5
                        type: integer
                    type: object
                    description: Rejects a new inventory that plays clearly worse than the old one. Those games
                      are learning cost.
                type: object
                default: {}
                description: How the model learns, and the limits of one round.
                x-kubernetes-validations:
                - rule: (has(self.method) && self.method == 'program') == has(self.program)
                  message: 'method: program and program go together'
                - rule: '!has(self.gate) || self.evidence != ''none'''
                  message: 'a gate is experience, so it cannot go with evidence: none'
                - rule: has(self.model) == has(oldSelf.model)
                  message: 'is immutable, as it defines the experiment: use a new Lineage'
                  fieldPath: .model
                - rule: 'has(self.method) ? has(oldSelf.method) && self.method == oldSelf.method : !has(oldSelf.method)'
                  message: 'is immutable, as it defines the experiment: use a new Lineage'
                  fieldPath: .method
                - rule: 'has(self.agent) ? has(oldSelf.agent) && self.agent == oldSelf.agent : !has(oldSelf.agent)'
                  message: 'is immutable, as it defines the experiment: use a new Lineage'
                  fieldPath: .agent
                - rule: 'has(self.program) ? has(oldSelf.program) && self.program == oldSelf.program : !has(oldSelf.program)'
                  message: 'is immutable, as it defines the experiment: use a new Lineage'
                  fieldPath: .program
                - rule: 'has(self.trialGames) ? has(oldSelf.trialGames) && self.trialGames == oldSelf.trialGames
                    : !has(oldSelf.trialGames)'
                  message: 'is immutable, as it defines the experiment: use a new Lineage'
                  fieldPath: .trialGames
                - rule: 'has(self.activeSeconds) ? has(oldSelf.activeSeconds) && self.activeSeconds == oldSelf.activeSeconds
                    : !has(oldSelf.activeSeconds)'
                  message: 'is immutable, as it defines the experiment: use a new Lineage'
                  fieldPath: .activeSeconds
                - rule: 'has(self.maxCalls) ? has(oldSelf.maxCalls) && self.maxCalls == oldSelf.maxCalls : !has(oldSelf.maxCalls)'
                  message: 'is immutable, as it defines the experiment: use a new Lineage'
                  fieldPath: .maxCalls
                - rule: 'has(self.toolTimeoutSeconds) ? has(oldSelf.toolTimeoutSeconds) && self.toolTimeoutSeconds
                    == oldSelf.toolTimeoutSeconds : !has(oldSelf.toolTimeoutSeconds)'
                  message: 'is immutable, as it defines the experiment: use a new Lineage'
                  fieldPath: .toolTimeoutSeconds
                - rule: 'has(self.maxAttempts) ? has(oldSelf.maxAttempts) && self.maxAttempts == oldSelf.maxAttempts
                    : !has(oldSelf.maxAttempts)'
                  message: 'is immutable, as it defines the experiment: use a new Lineage'
                  fieldPath: .maxAttempts
                - rule: 'has(self.evidence) ? has(oldSelf.evidence) && self.evidence == oldSelf.evidence : !has(oldSelf.evidence)'
                  message: 'is immutable, as it defines the experiment: use a new Lineage'
                  fieldPath: .evidence
                - rule: 'has(self.gate) ? has(oldSelf.gate) && self.gate == oldSelf.gate : !has(oldSelf.gate)'
                  message: 'is immutable, as it defines the experiment: use a new Lineage'
                  fieldPath: .gate
              prompts:
                properties:
                  system:
                    maxLength: 65536
                    minLength: 1
                    type: string
                    description: The system prompt of every call.
                  actor:
                    maxLength: 65536
                    minLength: 1
                    type: string
                    description: Opens a game. May use `{side}`, `{state}`, `{max_calls}`, `{tool_seconds}` and
                      `{active_minutes}`.
                  actorClock:
                    maxLength: 65536
                    minLength: 1
                    type: string
                    description: Precedes each call of a timed game. May use `{used}`, `{maximum}` and `{remaining}`,
                      in minutes.
                  handover:
                    maxLength: 65536
                    minLength: 1
                    type: string
                    description: Asks an actor for notes when its context is nearly full.
                  takeover:
                    maxLength: 65536
                    minLength: 1
                    type: string
                    description: Follows the actor prompt in the new context. May use `{notes}`.
                  guide:
                    maxLength: 65536
                    minLength: 1
                    type: string
                    description: Replaces the environment's guide, which each game finds in /session/GUIDE.md.
                  programInventory:
                    maxLength: 65536
                    minLength: 1
                    type: string
                    description: Follows the system prompt for Claude Code and Codex. May use `{instruction_file}`.
                  programResume:
                    maxLength: 65536
                    minLength: 1
                    type: string
                    description: Precedes the task when Claude Code or Codex is started again after an interruption.
                  actorBudget:
                    maxLength: 65536
                    minLength: 1
                    type: string
                    description: Precedes each actor call. May use `{used}`, `{maximum}` and `{remaining}`.
                  recovery:
                    maxLength: 65536
                    minLength: 1
                    type: string
                    description: Follows a tool time-out, in games that allow one recovery call.
                  reflection:
                    maxLength: 65536
                    minLength: 1
                    type: string
                    description: Opens a reflection. May use `{max_calls}` and `{tool_seconds}`.
                  reflectionBudget:
                    maxLength: 65536
                    minLength: 1
                    type: string
                    description: Precedes each reflection call. May use `{used}`, `{maximum}` and `{remaining}`.
                  reflectionFinal:
                    maxLength: 65536
                    minLength: 1
                    type: string
                    description: Precedes the last reflection call instead. May use `{used}`, `{maximum}` and `{remaining}`.
                  noEvidence:
                    maxLength: 65536
                    minLength: 1
                    type: string
                    description: Follows the reflection prompt when `reflection.evidence` is `none`.
                  playbook:
                    maxLength: 65536
                    minLength: 1
                    type: string
                    description: Each call of the method `playbook`. May use `{setting}`, `{games}`, `{playbook}`
                      and `{room}`.
                  instructions:
                    maxLength: 65536
                    minLength: 1
                    type: string
                    description: Precedes the actor prompt under any method but `paper`. `{instructions}` is the
                      text of AGENTS.md.
                  preloaded:
                    maxLength: 65536
                    minLength: 1
                    type: string
                    description: Follows the actor prompt under `actor.preloadInventory`. May use `{loaded}` and
                      `{artifacts}`.
                  retry:
                    maxLength: 65536
                    minLength: 1
                    type: string
                    description: Follows the reflection prompt after a rejected attempt. May use `{latest_error}`.
                  textToolCalls:
                    maxLength: 65536
                    minLength: 1
                    type: string
                    description: Follows the system prompt when `model.textToolCalls` is on.
                type: object
                default: {}
                description: Your own templates, in place of the built-in ones.
              diagnosis:
                properties:
                  judge:
                    properties:
                      provider:
                        description: Whose API to call. `baseline` is a free scripted agent and no language model.
                        enum: *id002
                        type: string
                      name:
                        description: 'The provider''s name for the model. For `baseline`: `random` or `learner`,
                          or on tasks `reference`.'
                        maxLength: 200
                        minLength: 1
                        type: string
                      apiKeySecretRef:
                        properties:
                          name:
                            description: A Secret in the Lineage's namespace.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                            type: string
                          key:
                            default: api-key
                            description: The entry of that Secret that holds the key.
                            maxLength: 253
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                        required: *id003
                        type: object
                        description: Where a cluster run finds its key. A local run reads the provider's usual variable
                          instead.
                      apiKeyEnv:
                        maxLength: 100
                        pattern: ^PLASTICITY_[A-Z0-9_]+$
                        type: string
                        description: Another variable in which a local run finds its key. Its name must begin with
                          `PLASTICITY_`.
                      baseUrl:
                        maxLength: 2000
                        pattern: ^https?://[^\s@/?#]+([/?][^\s#]*)?$
                        type: string
                        description: The address of another server. A local run sends it the key in `PLASTICITY_API_KEY`
                          or `apiKeyEnv`.
                      maxOutputTokens:
                        maximum: 2000000
                        minimum: 16
                        type: integer
                        description: The most that one call may write, reasoning included. Defaults to the model's
                          maximum, if known.
                      reasoningEffort:
                        enum: *id004
                        type: string
                        description: How hard the model thinks. Defaults to the provider's own default.
                      temperature:
                        maximum: 2
                        minimum: 0
                        type: number
                        description: The sampling temperature. Defaults to the provider's own default.
                      topP:
                        exclusiveMinimum: true
                        maximum: 1
                        type: number
                        description: The share of probability that sampling draws from. Defaults to the provider's
                          own default.
                        minimum: 0
                      serviceTier:
                        type: string
                        description: Asks for the slower, cheaper tier. Each call is priced as the tier that its
                          reply names.
                        enum:
                        - flex
                      extraBody:
                        maxProperties: 64
                        type: object
                        description: More fields for each request's body. Any that could break the budget or reach
                          the web are refused.
                        x-kubernetes-preserve-unknown-fields: true
                      headers:
                        additionalProperties:
                          maxLength: 1000
                          pattern: ^[!-~]([ -~]*[!-~])?$
                          type: string
                        maxProperties: 16
                        type: object
                        description: More headers for each request. They are stored with the results, so they are
                          not for secrets.
                      textToolCalls:
                        default: false
                        description: Also accept a tool call written as text after `FINAL_TOOL_CALL_JSON:`.
                        type: boolean
                      prices:
                        properties:
                          input:
                            description: USD per million input tokens that no cache served.
                            maximum: 100000
                            minimum: 0
                            type: number
                          output:
                            description: USD per million output tokens, reasoning included.
                            maximum: 100000
                            minimum: 0
                            type: number
                          cacheRead:
                            maximum: 100000
                            minimum: 0
                            type: number
                            description: USD per million tokens read from the cache. A run that needs it stalls
                              until it is added.
                          cacheWrite:
                            maximum: 100000
                            minimum: 0
                            type: number
                            description: USD per million tokens written to the cache. A run that needs it stalls
                              until it is added.
                          flexFactor:
                            exclusiveMinimum: true
                            maximum: 1
                            type: number
                            description: What a call on the flex tier costs, as a share of these prices. Required
                              with `serviceTier`.
                            minimum: 0
                        required: *id005
                        type: object
                        description: Replaces the built-in price list. Required for a model that the list lacks.
                    required: *id006
                    type: object
                    description: The language model that labels failures and reuse. Each judge's labels are kept
                      apart.
                    x-kubernetes-validations:
                    - rule: self.provider != 'openai-compatible' || has(self.baseUrl)
                      message: baseUrl is required for provider openai-compatible
                    - rule: self.provider != 'baseline'
                      message: judge must be a language model, not a baseline
                  budget:
                    properties:
                      maxUsd:
                        description: The most that may be spent, in USD. Work pauses there, and goes on when you
                          raise it.
                        exclusiveMinimum: true
                        maximum: 100000000
                        type: number
                        minimum: 0
                    required: *id007
                    type: object
                    description: The limit on what all judges of this lineage spend. It is separate from `spec.budget`.
                  sample:
                    maximum: 10000
                    minimum: 1
                    type: integer
                    description: How many games of each checkpoint and split to label. Defaults to all. You can
                      raise it later.
                  splits:
                    default:
                    - train
                    - id
                    description: The splits to label.
                    items:
                      enum:
                      - train
                      - id
                      - ood
                      type: string
                    maxItems: 3
                    minItems: 1
                    type: array
                  checkpoints:
                    items:
                      maximum: 200
                      minimum: 0
                      type: integer
                    maxItems: 201
                    minItems: 1
                    type: array
                    description: The checkpoints to label. Defaults to all.
                  maxRequestBytes:
                    default: 400000
                    description: The largest request to the judge. The longest texts are cut to fit, and marked.
                    maximum: 10000000
                    minimum: 10000
                    type: integer
                  settlements:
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
                      required: *id008
                      type: object
                    maxItems: 200
                    type: array
                    description: What you were billed for the judges' `unconfirmed` calls.
                required:
                - judge
                - budget
                type: object
                description: Has a judge label failures and reuse after the last checkpoint. It can be added at
                  any time.
              design:
                default: paper
                description: '`lean` skips the held-out games where training games are always new, and scores those
                  instead.'
                enum:
                - paper
                - lean
                type: string
              study:
                properties:
                  name:
                    description: The Study.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9.]{0,61}[a-z0-9])?$
                    type: string
                  arm:
                    description: This lineage's arm.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                    type: string
                  arms:
                    description: All of the Study's arms, the control first.
                    items:
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                      type: string
                    maxItems: 64
                    minItems: 1
                    type: array
                  environment:
                    description: What the Study calls this lineage's environment.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$
                    type: string
                  environments:
                    description: How many the Study has.
                    maximum: 16
                    minimum: 1
                    type: integer
                  replicate:
                    description: This lineage's replicate.
                    maximum: 200
                    minimum: 1
                    type: integer
                  replicates:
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
                    description: How many the Study asks for.
                required:
                - name
                - arm
                - arms
                - environment
                - environments
                - replicate
                - replicates
                type: object
                description: The lineage's arm and replicate in a Study. The Study writes this, and you do not.
            required:
            - model
            - environment
            type: object
            description: The experiment, and how fast and far to run it.
            x-kubernetes-validations:
            - rule: self.model.provider == 'baseline' || has(self.budget)
              message: budget.maxUsd is required for every provider but baseline
            - rule: '!has(self.reflection.model) || !(''baseline'' in [self.model.provider, self.reflection.model.provider])'
              message: with reflection.model, neither model may be a baseline, whose dollars are only nominal
            - rule: self.agent != 'claude-code' || self.model.provider == 'anthropic'
              message: agent claude-code needs model.provider anthropic
            - rule: '!has(self.reflection.agent) || self.reflection.agent != ''claude-code'' || (has(self.reflection.model)
                ? self.reflection.model.provider : self.model.provider) == ''anthropic'''
              message: reflection.agent claude-code needs a model of provider anthropic
            - rule: self.agent != 'codex' || self.model.provider == 'openai'
              message: agent codex needs model.provider openai
            - rule: '!has(self.reflection.agent) || self.reflection.agent != ''codex'' || (has(self.reflection.model)
                ? self.reflection.model.provider : self.model.provider) == ''openai'''
              message: reflection.agent codex needs a model of provider openai
            - rule: (self.agent == 'program') == has(self.actor.program)
              message: 'agent: program and actor.program go together'
            - rule: '!(has(self.environment.train.games) && self.environment.train.games == 0 && has(self.environment.id.games)
                && self.environment.id.games == 0 && has(self.environment.ood.games) && self.environment.ood.games
                == 0)'
              message: every split has 0 games
              fieldPath: .environment
            - rule: self.rounds == 0 || self.reflection.evidence == 'none' || !(has(self.environment.train.games)
                && self.environment.train.games == 0)
              message: reflection needs training games
              fieldPath: .rounds
            - rule: 'has(self.environment) ? has(oldSelf.environment) && self.environment == oldSelf.environment
                : !has(oldSelf.environment)'
              message: 'is immutable, as it defines the experiment: use a new Lineage'
              fieldPath: .environment
            - rule: 'has(self.agent) ? has(oldSelf.agent) && self.agent == oldSelf.agent : !has(oldSelf.agent)'
              message: 'is immutable, as it defines the experiment: use a new Lineage'
              fieldPath: .agent
            - rule: 'has(self.seed) ? has(oldSelf.seed) && self.seed == oldSelf.seed : !has(oldSelf.seed)'
              message: 'is immutable, as it defines the experiment: use a new Lineage'
              fieldPath: .seed
            - rule: 'has(self.startFrom) ? has(oldSelf.startFrom) && self.startFrom == oldSelf.startFrom : !has(oldSelf.startFrom)'
              message: 'is immutable, as it defines the experiment: use a new Lineage'
              fieldPath: .startFrom
            - rule: 'has(self.sandbox) ? has(oldSelf.sandbox) && self.sandbox == oldSelf.sandbox : !has(oldSelf.sandbox)'
              message: 'is immutable, as it defines the experiment: use a new Lineage'
              fieldPath: .sandbox
            - rule: 'has(self.actor) ? has(oldSelf.actor) && self.actor == oldSelf.actor : !has(oldSelf.actor)'
              message: 'is immutable, as it defines the experiment: use a new Lineage'
              fieldPath: .actor
            - rule: 'has(self.prompts) ? has(oldSelf.prompts) && self.prompts == oldSelf.prompts : !has(oldSelf.prompts)'
              message: 'is immutable, as it defines the experiment: use a new Lineage'
              fieldPath: .prompts
            - rule: 'has(self.design) ? has(oldSelf.design) && self.design == oldSelf.design : !has(oldSelf.design)'
              message: 'is immutable, as it defines the experiment: use a new Lineage'
              fieldPath: .design
            - rule: '!has(self.model) || !has(oldSelf.model) || self.model.name == oldSelf.model.name || has(self.acceptChanges)
                && ''model.name'' in self.acceptChanges && self.acceptChanges[''model.name''] == self.model.name'
              message: 'is immutable, as it defines the experiment: use a new Lineage, or name the change in acceptChanges'
              fieldPath: .model.name
            - rule: '!has(self.reflection.model) || !has(oldSelf.reflection.model) || self.reflection.model.name
                == oldSelf.reflection.model.name || has(self.acceptChanges) && ''reflection.model.name'' in self.acceptChanges
                && self.acceptChanges[''reflection.model.name''] == self.reflection.model.name'
              message: 'is immutable, as it defines the experiment: use a new Lineage, or name the change in acceptChanges'
              fieldPath: .reflection.model.name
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
              startedAt:
                type: string
                description: When the experiment was frozen, with its `store` and `images`.
              store:
                type: string
                description: 'Where the records are: the value for `--store`.'
              storeAccess:
                properties:
                  endpoint:
                    default: ''
                    description: The S3 server as engines reach it. Empty for Amazon's.
                    type: string
                  region:
                    default: ''
                    description: Its region, if it needs one.
                    type: string
                  credentialsSecret:
                    default: ''
                    description: The Secret with its keys, in the Lineage's namespace. Empty with workload identity.
                    type: string
                  portForward:
                    properties:
                      namespace:
                        description: The release's namespace.
                        type: string
                      pod:
                        description: The server's pod.
                        type: string
                      port:
                        description: Its S3 port.
                        type: integer
                    required:
                    - namespace
                    - pod
                    - port
                    type: object
                    description: The way to the bundled server from outside the cluster.
                type: object
                description: How `-n` reaches the store.
              images:
                properties:
                  engine:
                    type: string
                    description: The engine's image, by digest where the node reports one.
                  sandbox:
                    type: string
                    description: The sandboxes' image.
                type: object
                description: The images that the lineage began with, and keeps.
              checkpoint:
                type: integer
                description: The latest checkpoint that has its inventory.
              heldOutScore:
                type: number
                description: The latest score of `id`, rounded. Without `id` games, that of `train`.
              scores:
                additionalProperties:
                  properties:
                    checkpoint:
                      description: The latest checkpoint at which the split has finished.
                      type: integer
                    score:
                      description: Its score there, from 0 to 100. Where a game has its own points, their mean.
                      type: number
                    learningCostUsd:
                      description: What it cost to learn that checkpoint.
                      type: number
                  required:
                  - checkpoint
                  - score
                  - learningCostUsd
                  type: object
                type: object
                description: The latest score of each split.
              plasticity:
                properties:
                  checkpoint:
                    description: The latest checkpoint in the curve.
                    type: integer
                  average:
                    type: number
                    description: The gain since checkpoint 0, over its learning cost.
                  status:
                    enum:
                    - saturated
                    - extrapolated
                    - to-date
                    - no-rise
                    type: string
                    description: The outcome of the fit, once there are enough checkpoints for one.
                  pSat:
                    type: number
                    description: Plasticity to saturation. Absent if the status is `to-date`, and 0 if it is `no-rise`.
                  pToDate:
                    type: number
                    description: The fitted rise so far, over its learning cost.
                required:
                - checkpoint
                type: object
                description: In points per $1,000, as `plasticity fit` gives it. That command adds the interval.
              curve:
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
                description: 'In a Study, once it is complete: the scores and learning costs from which the verdict
                  is made.'
              spendUsd:
                type: number
                description: All that counts against the budget, rounded.
              accountsUsd:
                additionalProperties:
                  type: number
                type: object
                description: The spend by account, diagnosis included, as `plasticity costs` gives it.
              learningCostUsd:
                type: number
                description: What it cost to learn the latest checkpoint.
              forecastUsd:
                type: number
                description: The expected final spend, once there is enough to go on.
              diagnosis:
                properties:
                  judge:
                    description: The id under which this judge's model-labelled results are kept.
                    type: string
                  games:
                    description: How many games are asked for.
                    type: integer
                  labelled:
                    description: Those that the judge has labelled.
                    type: integer
                  unlabelled:
                    description: Those that it failed to label, and that no rate includes.
                    type: integer
                  spendUsd:
                    description: All that counts against `spec.diagnosis.budget`, rounded.
                    type: number
                required:
                - judge
                - games
                - labelled
                - unlabelled
                - spendUsd
                type: object
                description: How far `spec.diagnosis` has come.
              running:
                type: integer
                description: Games and reflections in progress.
              totals:
                properties:
                  committedUsd:
                    description: All that counts against the budget.
                    type: number
                  calls:
                    description: Model calls that were answered.
                    type: integer
                  tokens:
                    additionalProperties:
                      type: integer
                    description: By kind. No token is of two kinds.
                    type: object
                  games:
                    additionalProperties:
                      type: integer
                    description: Finished games.
                    type: object
                  forfeits:
                    additionalProperties:
                      type: integer
                    description: Games lost by the agent's own fault, by cause.
                    type: object
                  attempts:
                    description: Finished reflection attempts.
                    type: integer
                  rejections:
                    description: Attempts whose inventory failed validation.
                    type: integer
                  engineUid:
                    description: The engine pod that reported last.
                    type: string
                  engine:
                    properties:
                      providerErrors:
                        additionalProperties:
                          type: integer
                        default: {}
                        description: Model calls that failed and were worth another try, by cause.
                        type: object
                      sandboxStarts:
                        additionalProperties:
                          type: integer
                        default: {}
                        description: Sandboxes started, by the seconds within which they were ready.
                        type: object
                      sandboxStartSeconds:
                        default: 0
                        description: The time that they took together.
                        type: number
                    type: object
                    description: What that pod has counted, which the store does not hold.
                  earlierEngines:
                    properties:
                      providerErrors:
                        additionalProperties:
                          type: integer
                        default: {}
                        description: Model calls that failed and were worth another try, by cause.
                        type: object
                      sandboxStarts:
                        additionalProperties:
                          type: integer
                        default: {}
                        description: Sandboxes started, by the seconds within which they were ready.
                        type: object
                      sandboxStartSeconds:
                        default: 0
                        description: The time that they took together.
                        type: number
                    type: object
                    description: The same for all pods before it.
                required:
                - committedUsd
                - calls
                - tokens
                - games
                - forfeits
                - attempts
                - rejections
                - engineUid
                - engine
                - earlierEngines
                type: object
                description: Counts that only rise, from which the operator makes its metrics.
              lastExit:
                properties:
                  podUid:
                    description: The engine pod.
                    type: string
                  at:
                    description: When the operator heard of it.
                    type: string
                  generation:
                    description: The generation of the spec that the engine started with.
                    type: integer
                  outcome:
                    description: How it ended.
                    enum:
                    - complete
                    - budget
                    - ceiling
                    - suspended
                    - stalled
                    type: string
                  reason:
                    description: The cause, as one CamelCase word.
                    type: string
                  message:
                    description: The cause in plain words.
                    type: string
                  rounds:
                    type: integer
                    description: The rounds that a complete lineage has finished.
                  diagnosed:
                    type: string
                    description: A hash of the `spec.diagnosis` that it finished.
                  neededUsd:
                    type: number
                    description: 'At the budget or the tenant''s ceiling: what the next call could cost.'
                  tries:
                    default: 1
                    description: How many engines in a row have stalled.
                    type: integer
                  retry:
                    default: true
                    description: False if another try could cost money, so that it waits for a change to the spec.
                    type: boolean
                  duringStart:
                    default: false
                    description: Whether it stalled before it was ready to play.
                    type: boolean
                required:
                - podUid
                - at
                - generation
                - outcome
                - reason
                - message
                type: object
                description: How the last engine ended, until another gets further.
            type: object
            description: A summary of the records in the store.
