"""Gives a lab a program of its own as the agent."""

from tests.support.model_server import Answer

LIBRARY = """
import json, os, subprocess, sys, urllib.request

def ask(text):
    body = {"model": os.environ["PLASTICITY_MODEL"], "messages": [{"role": "user", "content": text}]}
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    with urllib.request.urlopen(url, json.dumps(body).encode()) as reply:
        return json.load(reply)["choices"][0]["message"]["content"]

def run(*words):
    return subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout

def play_out():
    while legal := json.loads(run("game", "legal")):
        run("game", "play", legal[0])

prompt = open(os.environ["PLASTICITY_PROMPT"]).read()
"""


def echo(conversation):
    return Answer(f"Heard {conversation.turns[-1].text[-200:]}")


def use_program(lab, code, policy=echo, image=None, **limits):
    files = {
        "main.py": f"#!/usr/bin/env python3\nfrom lib.scaffold import *\n{code}",
        "lib/scaffold.py": LIBRARY,
    }
    program = {"command": ["/program/main.py"], "files": files, "image": image}
    lab.spec |= {"agent": "program", "actor": {"program": program, **limits}}
    return lab.serve(policy, "openai")


def asked(lab):
    return [request.conversation.turns[-1].text for request in lab.server.requests]


def costs_match(lab, discarded=0):
    costs = lab.read("costs")
    lab.command("verify", lab.name)
    return (
        round(costs["total"] - float(lab.server.bill), 12),
        round(costs["discarded"] - discarded, 12),
    ) == (0, 0)
