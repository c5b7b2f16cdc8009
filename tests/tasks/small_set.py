"""Three tasks, a scripted agent for them and what two rounds must give, locally and on a cluster alike."""

import io
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.lab import bash, is_reflection, keep, outputs, scripted
from tests.tasks.task_folders import BASE, rewarding, task_in, write_task


def wheel(module, text):
    with io.BytesIO() as data:
        with zipfile.ZipFile(data, "w") as archive:
            archive.writestr(zipfile.ZipInfo(f"{module}.py"), text)
        return data.getvalue()


@contextmanager
def package_index(address, port=0):
    """A server of one package."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            self.send_response(503 if server.down else 200)
            self.end_headers()
            self.wfile.write(wheel("marking", "def mark(text): return len(text.split()) / 4"))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer((address, port), Handler) as server:
        server.asked, server.down, server.host = [], False, f"{address}:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def by_task(scripts, reflection=()):
    return lambda conversation: scripted(scripts.get(task_in(conversation), ()), reflection)(conversation)


def fetch(host):
    return f'python3 -c \'import urllib.request as u; u.urlretrieve("http://{host}/m.whl", "/tmp/m.whl")\''


SERVE = (
    "python3 -c 'import greeting; greeting.serve()' & until (: </dev/tcp/127.0.0.1/8000); do sleep 0.1; done"
)
GREETING = """\
import socket
def serve():
    listener = socket.create_server(("127.0.0.1", 8000))
    while True:
        listener.accept()[0].sendall(b"hello\\n")
        print("served", flush=True)
"""
LOOK = "cat /tests/* /solution/*; readlink /proc/1/fd/3 && echo SEALED-guest; id -un; pwd"


def options(listed):
    return {"train": ["owner", "words"], "allowHosts": {"grader": [listed.host]}}


def write(folder, listed, other):
    no_python = "RUN rm -r /usr/bin/python3* /usr/lib/python3* && useradd worker && echo old > /etc/motto"
    write_task(
        folder,
        "owner",
        toml='[verifier]\nuser = "worker"\nenv = {WANTED = "${WANTED:-new}"}',
        files={"environment/Dockerfile": f"FROM {BASE}\n{no_python}\nWORKDIR /etc"},
        solution="echo new > motto; chown worker motto",
        test="echo graded-as-$(id -un); " + rewarding('[ -O motto -a "$(cat motto)" = $WANTED ]'),
    )
    install = "COPY g.whl /\nRUN python3 -m zipfile -e /g.whl /usr/lib/python3/dist-packages\nUSER nobody"
    write_task(
        folder,
        "server",
        toml="[environment]\ncpus = 0.25\nmemory = '256M'",
        files={
            "environment/Dockerfile": f"FROM {BASE}\n{install}",
            "environment/g.whl": wheel("greeting", GREETING),
        },
        solution=SERVE,
        test=rewarding("head -n1 </dev/tcp/127.0.0.1/8000 | grep -q hello"),
    )
    mark = "import marking; print('{\"reward\": %s}' % marking.mark(open('words').read()))"
    write_task(
        folder,
        "words",
        files={"environment/words": "one", "tests/mark.py": mark},
        solution="echo a b c d > words",
        test=f"{fetch(other.host)} 2>&1 | tail -n1; {fetch(listed.host)}\n"
        "PYTHONPATH=/tmp/m.whl python3 /tests/mark.py > /logs/verifier/reward.json",
    )


def policy(listed):
    tool = "bash /workspace/inventory/fix.sh; touch /workspace/inventory/x"
    reach = f"timeout 2 bash -c ': </dev/tcp/{listed.host.replace(':', '/')}' && echo SEALED-network"
    scripts = {
        "owner": [bash(LOOK), bash(tool)],
        "server": [bash(LOOK), bash(SERVE), bash("echo HELD-OUT")],
        "words": [bash(f"{reach}; echo one two three > words")],
    }
    read_all = "cat /workspace/feedback/summary.json /workspace/feedback/games/*/*.json*"
    learn = bash(keep("fix.sh", "echo new > /etc/motto; chown worker /etc/motto"))
    return by_task(scripts, [bash(read_all), learn])


def check(read, model, listed, other):
    """`read` gives the rows of a command."""
    seen = [request.conversation for request in model.requests if request.conversation]
    acting, reflecting = [each for each in seen if not is_reflection(each)], filter(is_reflection, seen)
    assert {(game["checkpoint"], game["task"]): game["score"] for game in read("games")} == {
        (checkpoint, task): score
        for checkpoint in range(3)
        for task, score in {"owner": min(checkpoint, 1), "server": 1, "words": 0.75}.items()
    }
    assert [row["score"] for row in read("results") if row["split"] == "train"] == [37.5, 87.5, 87.5]
    assert {(game["forfeit"], game["ending"]) for game in read("games")} == {(None, "finished")}
    assert [row["reused"] for row in read("reuse") if row["split"] == "train"] == [0, 1, 1]
    acted = "\n".join(text for each in acting for text in outputs(each))
    assert "root\n/etc\n" in acted and "nobody\n/\n" in acted and "Read-only file system" in acted
    assert "SEALED-" not in acted
    assert all("canary" not in each.turns[0].text for each in acting)
    shown = "\n".join(text for each in reflecting for text in outputs(each))
    assert all(part in shown for part in ("TASK-owner", "graded-as-worker", "0.75", "is not in allowHosts"))
    assert not any(part in shown for part in ("SEALED-test", "SEALED-solution", "TASK-server", "HELD-OUT"))
    assert listed.asked and not other.asked
