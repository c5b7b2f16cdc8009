# mini-swe-agent works on your tasks, from an image of its own. Build the Containerfile first.
apiVersion: plasticity.dev/v1alpha1
kind: Lineage
metadata: {name: mini-swe-agent}
spec:
  model: {provider: openai, name: gpt-5.5, apiKeySecretRef: {name: openai}}
  environment: {preset: tasks, options: {folder: tasks}}
  rounds: 4
  budget: {maxUsd: 50}
  agent: program
  actor:
    program:
      image: mini-swe-agent
      command: [python3, /program/run.py]
      files:
        run.py: |
          import os, shlex

          os.environ.update(LITELLM_LOCAL_MODEL_COST_MAP="True", MSWEA_GLOBAL_CONFIG_DIR="/tmp/mini")
          from minisweagent.agents.default import DefaultAgent
          from minisweagent.config import get_config_from_spec
          from minisweagent.environments.local import LocalEnvironment
          from minisweagent.models import get_model

          class InTask(LocalEnvironment):
              def execute(self, action, **_):
                  return super().execute({"command": shlex.join(["in-task", action["command"]])})

          # The engine keeps the limits on money, calls and time, so mini's own are lifted.
          config = get_config_from_spec("mini.yaml")
          name = "openai/" + os.environ["PLASTICITY_MODEL"]
          model = get_model(name, config["model"] | {"cost_tracking": "ignore_errors"})
          agent = DefaultAgent(model, InTask(timeout=86_400), **config["agent"] | {"cost_limit": 0})
          print(agent.run(open(os.environ["PLASTICITY_PROMPT"]).read()))
