# Your own agent in place of the built-in one: it asks its model for each move of Hex, in plain text.
apiVersion: plasticity.dev/v1alpha1
kind: Lineage
metadata: {name: own-agent}
spec:
  model: {provider: openai, name: gpt-5.5, apiKeySecretRef: {name: openai}}
  environment: {preset: hex}
  design: lean
  rounds: 4
  budget: {maxUsd: 50}
  reflection: {method: playbook}
  agent: program
  actor:
    program:
      command: [python3, /program/play.py]
      files:
        play.py: |
          import json, os, urllib.request
          from game import game_api

          def ask(text):
              body = {"model": os.environ["PLASTICITY_MODEL"], "messages": [{"role": "user", "content": text}]}
              url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
              with urllib.request.urlopen(url, json.dumps(body).encode()) as reply:
                  return json.load(reply)["choices"][0]["message"]["content"] or ""

          prompt = open(os.environ["PLASTICITY_PROMPT"]).read()
          while legal := game_api["get_legal_actions"]():
              state = json.dumps(game_api["get_state"]())
              words = ask(f"{prompt}\nYou have no tools. End your reply with one of {legal}.\n{state}").split()
              if words and (move := words[-1].strip(".*`'\"")) in legal:
                  game_api["submit_action"](move)
